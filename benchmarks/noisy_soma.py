"""The whole noisy soma as one unit to measure: a level-10 neuron in every clock."""

from typing import Any

from amaranth import Module, Signal, signed
from amaranth.lib import wiring
from amaranth.lib.memory import Memory
from amaranth.lib.wiring import In, Out

from benchmarks import workloads
from dendrogate.hdl.core import fit, settings
from dendrogate.hdl.core.clocking import counter, delayed, fetched
from dendrogate.hdl.core.sequencer import SUBTRACTED
from dendrogate.hdl.generator import next_state
from dendrogate.hdl.soma_step import SomaStep
from dendrogate.mapping import map_network

NEURONS = 256
TOTAL = signed(16)


class NoisySoma(wiring.Component):
    """Each neuron's V and random stream in RAM, the generator, synaptic drive, leak, CIR noise,
    floor and Poisson firing. With ``loadable``, every setting is a port, and some
    come inverted, as in a core."""

    def __init__(self, *, loadable: bool, seed: int = 0) -> None:
        mapped = map_network(workloads.membranes(neurons=NEURONS))
        self.population, self.seed = mapped.populations["neurons"], seed
        ports = settings.soma_ports(fit(mapped, None).profile)
        codes = settings.population_codes(self.population)
        given = ports if loadable else {name: int(codes[name][0]) for name in ports}
        self.step = SomaStep(
            v_bits=mapped.v_bits, total=TOTAL, settings=given, steady=ports, timing="streaming"
        )
        members = self.step.signature.members
        self.shared = ["total", *(name for name in ports if name in members)]
        inputs = {name: In(members[name].shape) for name in self.shared}
        super().__init__(inputs | {"spike": Out(1), "saturated": Out(1)})

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        m.submodules.step = step = self.step
        for name in self.shared:
            port = getattr(self, name)
            m.d.comb += getattr(step, name).eq(~port if name in SUBTRACTED else port)
        m.d.comb += [self.spike.eq(step.high), self.saturated.eq(step.saturated)]
        neuron = counter(m, NEURONS.bit_length() - 1, 1, 0, "neuron")
        volts = [int(self.population.soma.initial[0])] * NEURONS
        streams = self.population.streams(self.seed, "membrane").tolist()
        self._keep(m, step.v, volts, neuron, delayed(m, step.next_v), step.latency + 1)
        self._keep(m, step.random, streams, neuron, next_state(m, step.random), 0)
        return m

    def _keep(
        self, m: Module, port: Signal, first: list[int], neuron: Signal, after: Any, clocks: int
    ) -> None:
        """Feed ``port`` from a RAM, and store what comes ``after`` it, ``clocks`` later."""
        due = self.step.arrival[port.name]
        ram = Memory(shape=port.shape(), depth=NEURONS, init=first, attrs={"no_rw_check": 1})
        m.submodules[f"{port.name}_ram"] = ram
        write, read = ram.write_port(), ram.read_port(domain="comb")
        filled = delayed(m, Signal(init=1), due + clocks + 1)
        m.d.comb += [read.addr.eq(neuron - due), port.eq(fetched(m, read.data, 1))]
        m.d.comb += [write.addr.eq(neuron - due - clocks - 1), write.en.eq(filled)]
        m.d.comb += write.data.eq(after)
