"""``traces.npz``, written block by block so that no trace has to fit in memory."""

import shutil
import zipfile
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray


class TraceWriter:
    """Each trace of ``widths`` grows in a file of its own beside ``path``, until `finish`."""

    def __init__(self, path: Path, widths: Mapping[str, int]) -> None:
        self._path, self._widths = path, dict(widths)
        self._parts = {name: path.with_suffix(f".{i}.part") for i, name in enumerate(widths)}
        for part in self._parts.values():
            part.touch()

    def append(self, name: str, rows: NDArray[Any]) -> None:
        with self._parts[name].open("ab") as file:
            file.write(np.ascontiguousarray(rows, "<f8").data)

    def finish(self, arrays: Mapping[str, NDArray[Any]]) -> None:
        """Write the archive, with the traces and these further arrays."""
        with zipfile.ZipFile(self._path, "w") as archive:
            for name, part in self._parts.items():
                width = self._widths[name]
                shape = (part.stat().st_size // (8 * width), width)
                with archive.open(f"{name}.npy", "w", force_zip64=True) as member:
                    header = {"descr": "<f8", "fortran_order": False, "shape": shape}
                    np.lib.format.write_array_header_1_0(member, header)
                    with part.open("rb") as file:
                        shutil.copyfileobj(file, member, 1 << 20)
                part.unlink()
            for name, array in arrays.items():
                with archive.open(f"{name}.npy", "w", force_zip64=True) as member:
                    np.lib.format.write_array(member, array)
