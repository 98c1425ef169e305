"""Driving components in Amaranth's simulator."""

from amaranth import ClockDomain, Module
from amaranth.sim import Simulator


def simulate(component, bench):
    top = Module()
    top.domains.sync = ClockDomain()
    top.submodules.component = component
    simulator = Simulator(top)
    simulator.add_clock(1e-6)
    simulator.add_testbench(bench)
    simulator.run()


def outputs_for(component, cases, output):
    """A combinational component's `output` for each dict of inputs."""
    found = []

    async def bench(ctx):
        for case in cases:
            for name, value in case.items():
                ctx.set(getattr(component, name), value)
            found.append(ctx.get(getattr(component, output)))

    simulate(component, bench)
    return found


def stream(datapath, cases, outputs, *, held=False):
    """A datapath's outputs for each case: one case a clock, or each held for the latency."""
    found = []

    def give(ctx, name, case):
        value = datapath.encode(name, case[name]) if name in datapath.settings else case[name]
        ctx.set(getattr(datapath, name), value)

    async def bench(ctx):
        for clock in range(len(cases) + (0 if held else datapath.latency)):
            for name, due in datapath.arrival.items():
                if 0 <= clock - due < len(cases):
                    give(ctx, name, cases[clock - due])
            if held and datapath.latency:
                await ctx.tick().repeat(datapath.latency)
            if held or clock >= datapath.latency:
                found.append({name: ctx.get(getattr(datapath, name)) for name in outputs})
            await ctx.tick()

    simulate(datapath, bench)
    return found
