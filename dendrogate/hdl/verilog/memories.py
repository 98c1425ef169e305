"""Memories, in the form from which synthesis tools infer block RAM."""

import json
from collections.abc import Iterator

from dendrogate.hdl.verilog.expressions import Expressions, literal
from dendrogate.hdl.verilog.graph import Node
from dendrogate.hdl.verilog.hierarchy import MemoryPort, Storage
from dendrogate.hdl.verilog.text import WIDTH, Names, lines


class MemoryText:
    def __init__(self, memory: Storage, expressions: Expressions, names: Names) -> None:
        self.memory, self.expressions, self.names = memory, expressions, names
        self.graph, self.name = expressions.graph, names.claim(memory.name)

    def text(self) -> str:
        memory, name_of = self.memory, self.expressions.name_of
        hints = "".join(f"(* {k} = {json.dumps(v)} *) " for k, v in memory.attributes.items())
        text = lines(
            f"{hints}reg [{memory.width - 1}:0] {self.name} [0:{len(memory.contents) - 1}];"
        )
        text += self._contents()
        clocked = [step for port in memory.writes for step in self._stores(port, self._word(port))]
        for port in memory.reads:
            data, when = name_of(port.data), self._when(port.enable)
            if not port.clocked:
                text += lines(f"assign {data} = {self._word(port)};")
                continue
            clocked.append(f"{when}{data} <= {self._word(port)};")
            for write in (memory.writes[i] for i in port.through):
                meet = self._when(self.graph.operator("==", [write.address, port.address]))
                clocked += [when + meet + step for step in self._stores(write, data)]
        if clocked:
            text += f"  always @(posedge {name_of(self.graph.clock)}) begin\n"
            text += "".join(lines(step, 2) for step in clocked) + "  end\n"
        return text

    def _contents(self) -> str:
        """The first contents. iCE40's large RAMs can have none."""
        memory, words = self.memory, self.memory.contents
        if any(words):
            steps = [f"{self.name}[{i}] = {literal(w, memory.width)};" for i, w in enumerate(words)]
            each = max(1, (WIDTH - 4) // (max(map(len, steps)) + 1))
            rows = (" ".join(steps[i : i + each]) for i in range(0, len(steps), each))
            return "  initial begin\n" + "".join(f"    {row}\n" for row in rows) + "  end\n"
        if memory.attributes.get("ram_style") == "huge":
            return ""
        i = self.names.claim(f"{self.name}_word")
        loop = f"for ({i} = 0; {i} < {len(words)}; {i} = {i} + 1)"
        cleared = f"initial {loop} {self.name}[{i}] = {literal(0, memory.width)};"
        return f"  integer {i};\n" + lines(cleared)

    def _word(self, port: MemoryPort) -> str:
        return f"{self.name}[{self.expressions.text(port.address, port.address.width or 1)}]"

    def _when(self, enable: Node) -> str:
        return "" if enable is self.graph.true else f"if ({self.expressions.text(enable, 1)}) "

    def _stores(self, port: MemoryPort, target: str) -> Iterator[str]:
        """A write port's assignments to ``target``, one for each bit of its enable."""
        size = port.data.width // port.enable.width
        for i in range(port.enable.width):
            low, high = i * size, (i + 1) * size
            bits = f"[{high - 1}:{low}]" * (port.enable.width > 1)
            data = self.expressions.text(self.graph.slice(port.data, low, high), size)
            yield f"{self._when(self.graph.slice(port.enable, i, i + 1))}{target}{bits} <= {data};"
