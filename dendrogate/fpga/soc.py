"""What a processor needs to run a network on the AXI wrapper: its Verilog, writes and addresses."""

import csv
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path

import numpy as np

from dendrogate.formats.spike_writer import as_text
from dendrogate.hdl.link.axi import AXI_TOP, RESET, AxiTop
from dendrogate.hdl.link.interface import Design, Fields, Program
from dendrogate.hdl.link.shell import ENGINE_BASE
from dendrogate.hdl.verilog import to_verilog
from dendrogate.mapping import MappedNetwork

AXI_FILES = (f"{AXI_TOP}.v", "load.hex", "lines.csv", "state.csv")


def write_axi(mapped: MappedNetwork, design: Design, seed: int, folder: Path) -> Path:
    """Write `AXI_FILES` into ``folder``, and give the path of the Verilog."""
    verilog, load, lines, state = (folder / name for name in AXI_FILES)
    program, network = design.program(seed), mapped.network
    verilog.write_text(to_verilog(AxiTop(design), AXI_TOP), encoding="utf-8")
    with load.open("w") as file:
        file.write(f"{4 * RESET:08x} {1:08x}\n")
        for first, words in program.writes:
            addresses = range(4 * (ENGINE_BASE + first), 1 << 32, 4)
            file.writelines(map("{:08x} {:08x}\n".format, addresses, words.tolist()))
    ends = [
        *_lines("in", network.driven_inputs, program.input_lines),
        *_lines("out", network.population_sizes, program.output_lines),
    ]
    _write_table(lines, "stream,group,index,line", ends)
    columns = "quantity,owner,index,address,low_bit,bits,step_mv,origin_mv"
    _write_table(state, columns, _state(mapped, program))
    return verilog


def _write_table(path: Path, columns: str, rows: Iterable[tuple[object, ...]]) -> None:
    with path.open("w", newline="", encoding="utf-8") as file:
        file.write(columns + "\n")
        csv.writer(file, lineterminator="\n").writerows(rows)


def _lines(
    stream: str, sizes: Mapping[str, int], lines: np.ndarray
) -> Iterator[tuple[object, ...]]:
    items = ((name, index) for name, size in sizes.items() for index in range(size))
    for (name, index), line in zip(items, lines.tolist(), strict=True):
        yield stream, as_text(name), index, line


def _state(mapped: MappedNetwork, program: Program) -> Iterator[tuple[object, ...]]:
    def rows(
        quantity: str, owner: str, fields: Fields, part: slice, step_mv: float, origin_mv: object
    ) -> Iterator[tuple[object, ...]]:
        addresses = (4 * (ENGINE_BASE + fields.addresses[part])).tolist()
        origins = np.broadcast_to(np.asarray(origin_mv), len(addresses)).tolist()
        places = zip(addresses, fields.offsets[part].tolist(), origins, strict=True)
        for index, (address, offset, origin) in enumerate(places):
            yield (
                quantity,
                as_text(owner),
                index,
                f"{address:#x}",
                offset,
                fields.bits,
                step_mv,
                origin,
            )

    for name, group in mapped.populations.items():
        part = slice(group.first_neuron, group.first_neuron + group.size)
        yield from rows("v", name, program.voltages, part, group.steps.v_mv, group.origin_mv)
    for key, fields in program.weights.items():
        if isinstance(key, int):
            owner, step_mv = f"connections[{key}]", mapped.weight_step_mv(key)
        else:
            owner, step_mv = ".".join(key), mapped.populations[key[0]].steps.weight_mv
        yield from rows("weight", owner, fields, slice(None), step_mv, 0)
