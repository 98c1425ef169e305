"""Our Verilog against Amaranth's own simulator, on random logic, and under Verilator's lint."""

import operator
import random

import pytest
from amaranth import Array, Cat, Const, Module, Mux, ResetInserter, Shape, Signal
from amaranth.lib import wiring
from amaranth.lib.memory import Memory
from amaranth.lib.wiring import In, Out

from dendrogate import tools
from dendrogate.hdl.verilog import to_verilog
from tests.hdl.drive import simulate

BINARY = [
    *(operator.add, operator.sub, operator.and_, operator.or_, operator.xor),
    *(operator.lt, operator.le, operator.gt, operator.ge, operator.eq, operator.ne),
]


def random_shape(rng):
    return Shape(rng.randint(1, 6), signed=rng.random() < 0.5)


def expression(rng, leaves, depth):
    if depth == 0:
        return rng.choice(leaves) if rng.random() < 0.8 else Const(rng.randint(-9, 9))
    a, b, c = (expression(rng, leaves, rng.randrange(depth)) for _ in range(3))
    low = rng.randrange(len(a))
    return rng.choice(
        [
            *[lambda: rng.choice(BINARY)(a, b)] * 8,
            lambda: (
                (a[:3].as_signed() if rng.random() < 0.5 else a[:3]) * (b if len(b) < 5 else -3)
            ),
            lambda: -a,
            lambda: ~a,
            lambda: a.as_signed(),
            lambda: a.as_unsigned(),
            lambda: rng.choice([a.any, a.all, a.xor, a.bool])(),
            lambda: a[low : rng.randint(low + 1, len(a))],
            lambda: a.shift_right(low),
            lambda: a.shift_left(2),
            lambda: a << b[:2],
            lambda: a >> b[:2],
            # Amaranth's simulator and back end differ on bits past the end of a signed value.
            lambda: Cat(a).bit_select(b[:2], 3),
            lambda: Cat(a).word_select(b[:2], 2),
            lambda: Cat(a, b),
            lambda: Mux(a, b, c),
            lambda: Array([a, b, c, a])[Cat(c, 0)[:2]].as_value(),
            lambda: Cat(a, 0, 0)[:3].matches("1-0", 3),
        ]
    )()


class RandomLogic(wiring.Component):
    def __init__(self, seed, depth=1):
        rng = random.Random(seed)
        self.seed, self.depth = seed, depth
        ports = {f"i{n}": In(random_shape(rng)) for n in range(5)}
        super().__init__(ports | {f"o{n}": Out(random_shape(rng)) for n in range(40)})

    def elaborate(self, platform):
        m, rng = Module(), random.Random(self.seed)
        leaves = [getattr(self, f"i{n}") for n in range(5)]

        def value():
            return expression(rng, leaves, 3)

        def statements(domain, target):
            with m.If(value().any()):
                domain += target.eq(value())
            with m.Elif(value().as_unsigned()), m.Switch(Cat(value(), 0)[:2]):
                with m.Case(0, 3):
                    domain += target[rng.randrange(len(target)) :].eq(value())
                with m.Default():
                    domain += target.bit_select(value()[:2], 1).eq(value())

        memory = m.submodules.table = Memory(shape=4, depth=4, init=[3, 0, 9][: self.seed % 4])
        write = memory.write_port(granularity=2)
        reads = [memory.read_port(transparent_for=t) for t in ([], [write])]
        m.d.comb += [port.eq(value()) for port in (write.addr, write.data, write.en)]
        for port in [*reads, memory.read_port(domain="comb")]:
            m.d.comb += port.addr.eq(value())
        settled = Signal()
        m.d.sync += settled.eq(1)
        m.d.comb += reads[0].en.eq(value()[0] | ~settled)
        leaves += [Mux(settled, read.data, 0) for read in reads] + [port.data]
        if self.depth:
            inner = RandomLogic(self.seed + 1000, 0)
            m.submodules.module = ResetInserter(value()[0])(inner)
            m.d.comb += [getattr(inner, f"i{n}").eq(value()) for n in range(4)]
            leaves += [getattr(inner, f"o{n}") for n in range(0, 40, 8)]
        for name in ("wire", "event", "plain"):
            register = Signal(random_shape(rng), name=name, reset_less=name == "plain")
            statements(m.d.sync, register)
            leaves.append(register)
        for n in range(40):
            output = getattr(self, f"o{n}")
            if n % 8:
                m.d.comb += output.eq(value())
            else:
                statements(m.d.comb, output)
        return m


def from_amaranth(seed, inputs):
    logic, rows = RandomLogic(seed), []

    async def bench(ctx):
        for row in inputs:
            for n, value in enumerate(row):
                ctx.set(getattr(logic, f"i{n}"), value)
            rows.append([ctx.get(getattr(logic, f"o{n}")) for n in range(40)])
            await ctx.tick()

    simulate(logic, bench)
    return rows


def from_icarus(folder, text, inputs):
    shown = ", ".join(f"dut.o{n}" for n in range(40))
    steps = "".join(
        " ".join(f"i{n} = {value};" for n, value in enumerate(row))
        + f' #1 $display("{"%0d " * 40}", {shown}); clk = 1; #1 clk = 0;\n'
        for row in inputs
    )
    ports = ", ".join(f".i{n}(i{n})" for n in range(5))
    (folder / "ours.v").write_text(text)
    (folder / "bench.v").write_text(
        "module bench; reg clk = 0; reg [7:0] i0, i1, i2, i3, i4;\n"
        f"ours dut(.clk(clk), .rst(1'b0), {ports});\ninitial begin #1;\n{steps}end endmodule\n"
    )
    tools.find("iverilog").run("-g2005", "-o", "bench", "bench.v", "ours.v", cwd=folder)
    printed = tools.find("vvp").run("bench", cwd=folder).stdout
    return [[int(word) for word in line.split()] for line in printed.splitlines()]


@pytest.mark.parametrize("seed", range(12))
def test_random_logic_behaves_the_same_and_passes_lint(tmp_path, seed):
    rng = random.Random(seed)
    inputs = [[rng.getrandbits(8) for _ in range(5)] for _ in range(100)]
    text = to_verilog(RandomLogic(seed), "ours")
    assert from_icarus(tmp_path, text, inputs) == from_amaranth(seed, inputs)
    # Random logic has comparisons that Verilator can see through; nothing else may be waived.
    tools.find("verilator").run(
        "--lint-only", "-Wno-CMPCONST", "-Wno-UNSIGNED", tmp_path / "ours.v"
    )


def test_a_signal_with_two_drivers_is_refused():
    class Split(wiring.Component):
        both: Out(2)

        def elaborate(self, platform):
            m = Module()
            m.d.comb += self.both[0].eq(1)
            m.d.sync += self.both[1].eq(1)
            return m

    with pytest.raises(TypeError, match="both is driven from two places"):
        to_verilog(Split(), "top")
