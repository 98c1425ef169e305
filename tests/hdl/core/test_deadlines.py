"""A core that cannot keep to real time: it takes longer, loses nothing, and says so."""

import numpy as np
import pytest

import dendrogate as dg
from dendrogate.hdl.core import design_for
from dendrogate.hdl.link import events
from dendrogate.hdl.link.shell import ENGINE_BASE, Register, Shell
from tests.hdl.core.networks import layer, mapped
from tests.hdl.drive import simulate

INPUTS, NEURONS, LANES, TICKS = 48, 6, 2, 6


async def access(ctx, bus, address, word=None):
    ctx.set(bus.address, int(address))
    ctx.set(bus.write, word is not None)
    ctx.set(bus.write_data, int(word or 0))
    ctx.set(bus.start, 1)
    await ctx.tick()
    ctx.set(bus.start, 0)
    (answer,) = await ctx.tick().sample(bus.read_data).until(bus.done)
    return answer


async def exchange(ctx, shell, sent):
    received = []
    ctx.set(shell.outputs.ready, 1)
    for _ in range(1000 * TICKS):
        ctx.set(shell.inputs.valid, bool(sent))
        ctx.set(shell.inputs.payload.as_value(), sent[0] if sent else 0)
        sampled = shell.inputs.ready, shell.outputs.valid, shell.outputs.payload.as_value()
        *_, taken, given, word = await ctx.tick().sample(*sampled)
        sent, received = sent[taken:], received + [word] * given
        if sum(word >= events.LAST for word in received) == TICKS:
            break
    return events.decode(np.array(received, np.uint32))


@pytest.mark.parametrize("crowded_ticks", [[], [1, 4], list(range(TICKS))])
def test_ticks_with_every_line_high_are_late_but_whole(crowded_ticks):
    """Such a tick has more slots than the period has clocks, and any other fits well within it."""
    network, period = layer(INPUTS, NEURONS, weight_mv=0.25), INPUTS * NEURONS // LANES - 1
    raster = np.zeros((TICKS, INPUTS), bool)
    raster[:, 0] = raster[crowded_ticks] = True
    design = design_for(mapped(network, lanes=LANES))
    shell, program = Shell(design.engine(), design.identity), design.program(0)
    tick, line = np.nonzero(raster)
    found = {}

    async def bench(ctx):
        for first, words in program.writes:
            for offset, word in enumerate(words):
                await access(ctx, shell.bus, ENGINE_BASE + first + offset, word)
        await access(ctx, shell.bus, Register.PERIOD, period)
        sent = events.encode(tick, program.input_lines[line], TICKS).tolist()
        found["spikes"] = await exchange(ctx, shell, sent)
        await ctx.tick().repeat(8)
        found["missed"] = await access(ctx, shell.bus, Register.MISSED)

    simulate(shell, bench)
    expected = dg.run(network, TICKS, inputs=dg.Spikes.from_rasters({"in": raster})).spikes
    assert len(expected) == NEURONS * len(crowded_ticks)
    np.testing.assert_array_equal(found["spikes"], [expected.tick, expected.line])
    assert found["missed"] == len(crowded_ticks)
