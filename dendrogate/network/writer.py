"""Writing the network file."""

import hashlib
import json
import re
import tempfile
from collections.abc import Callable, Iterator
from dataclasses import fields
from pathlib import Path
from typing import IO, Any

import numpy as np

from dendrogate.network.arrays import write_array
from dendrogate.network.groups import Population
from dendrogate.network.network import Network
from dendrogate.network.reader import FORMAT
from dendrogate.network.values import Description
from dendrogate.network.waveform import Waveform

_INLINE_VALUES = 512
_ALWAYS_WRITTEN = ("rest_mv", "tau_ms", "firing", "threshold")


def save(network: Network, path: Path) -> Path:
    """Write ``path``, last and in one step, and ``.npy`` files named after their content."""
    path.parent.mkdir(parents=True, exist_ok=True)

    def text(value: Any) -> str:
        if isinstance(value, np.ndarray) and value.size > _INLINE_VALUES:
            digest = hashlib.sha256(f"{value.dtype}{value.shape}".encode())
            digest.update(np.ascontiguousarray(value).data)
            name = f"{path.stem}.{digest.hexdigest()[:12]}.npy"
            _write(path.with_name(name), lambda file: write_array(file, value))
            return text(name)
        if isinstance(value, np.ndarray):
            return text(value.tolist())
        if isinstance(value, list | tuple):
            return "[" + ", ".join(map(text, value)) + "]"
        if isinstance(value, Description):
            return text(_keys(value))
        if isinstance(value, dict):
            return "{ " + ", ".join(f"{_key(k)} = {text(v)}" for k, v in value.items()) + " }"
        return repr(value) if isinstance(value, float) else json.dumps(value, ensure_ascii=False)

    tables = [
        header + "".join(f"{key} = {text(value)}\n" for key, value in keys.items())
        for header, keys in _tables(network)
    ]
    _write(path, lambda file: file.write("\n".join(tables).encode()))
    return path


def _write(path: Path, fill: Callable[[IO[bytes]], object]) -> None:
    with tempfile.TemporaryDirectory(prefix=".saving-", dir=path.parent) as folder:
        draft = Path(folder, path.name)
        with draft.open("wb") as file:
            fill(file)
        draft.replace(path)


def _key(name: str) -> str:
    return name if re.fullmatch(r"[A-Za-z0-9_-]+", name) else json.dumps(name, ensure_ascii=False)


def _keys(part: Description) -> dict[str, Any]:
    """The keys of ``part`` that are not at their defaults."""
    keys: dict[str, Any] = {"shape": part.shape} if isinstance(part, Waveform) else {}
    for field in fields(part):  # pyright: ignore[reportArgumentType]
        value = getattr(part, field.name)
        plain = value is None or isinstance(value, str | int | float)
        if isinstance(part, Population) and field.name == "soma":
            keys |= part.soma
        elif isinstance(value, dict) and not value:
            continue
        elif not (plain and value == field.default) or field.name in _ALWAYS_WRITTEN:
            keys[field.name] = value
    return keys


def _tables(network: Network) -> Iterator[tuple[str, dict[str, Any]]]:
    yield "", {"format": FORMAT, "tick_ms": network.tick_ms, "seed": network.seed}
    if hardware := _keys(network.hardware):
        yield "[hardware]\n", hardware
    for name, group in network.inputs.items():
        yield f"[inputs.{_key(name)}]\n", _keys(group)
    for name, cell in network.cells.items():
        yield f"[cells.{_key(name)}.soma]\n", _keys(cell.soma)
        for label, compartment in cell.compartments.items():
            yield f"[cells.{_key(name)}.compartments.{_key(label)}]\n", _keys(compartment)
    for name, population in network.populations.items():
        yield f"[populations.{_key(name)}]\n", _keys(population)
    for connection in network.connections:
        yield "[[connections]]\n", _keys(connection)
