"""The datapaths against the arithmetic of docs/integers.md, written out in Python integers."""

import math
import random

import pytest
from amaranth import signed

from dendrogate.hdl.learning import LearningStep
from dendrogate.hdl.short_term import ShortTermStep
from dendrogate.hdl.soma import Soma
from dendrogate.hdl.soma_step import SomaStep
from dendrogate.mapping.noise import jump_table
from tests.hdl.drive import simulate, stream

TOP = 1 << 23
VOLTS, FLAG, DECAY, SHIFTS = range(-TOP, TOP), range(2), range(-(1 << 15), 1), range(15, 36, 4)
SOMA = {
    **dict.fromkeys(("drive", "level", "stimulus", "floor", "threshold"), VOLTS),
    **dict.fromkeys(("rest", "release", "reset"), VOLTS),
    **dict.fromkeys(("has_floor", "pulse", "poisson", "resets", "subtract"), FLAG),
    **dict.fromkeys(("cir", "exponential"), FLAG),
    **dict.fromkeys(("leak", "fall", "synapse"), DECAY),
    **dict.fromkeys(("leak_shift", "fall_shift", "synapse_shift"), SHIFTS),
    **dict.fromkeys(("chance", "jump_chance"), range(2**32 + 1)),
    **dict.fromkeys(("gain", "jump_size"), range(1 << 15)),
    "weight_shift": range(11),
    "refractory": range(8),
    "gain_shift": range(1, 34, 4),
    "jump_shift": range(0, 29, 4),
}


def part(x, mantissa, shift):
    return int(math.copysign(-(-abs(x * mantissa) >> shift), x))


def soma_case(rng, fixed):
    def volts():
        return rng.randrange(-TOP // 2, TOP // 2) >> rng.randrange(20)

    c = {name: rng.choice(allowed) for name, allowed in SOMA.items()}
    c |= {name: volts() for name, allowed in SOMA.items() if allowed is VOLTS}
    firing = rng.choice(["pulse", "resets", "poisson", "none"])
    c |= {name: int(name == firing) for name in ("pulse", "resets", "poisson")}
    c |= {"gain_shift": rng.choice([9, 13, 21]), "jump_shift": rng.choice([12, 16, 28])}
    c |= {"gain": c["gain"] * rng.randrange(2), "drive": c["drive"] // 2}
    c["reset"] = abs(c["reset"]) if c["subtract"] else c["reset"]
    c["floor"] = c["floor"] if c["has_floor"] else -TOP
    c |= fixed
    c["busy"] = rng.randrange(2) * (c["pulse"] or c["resets"] * rng.randint(0, c["refractory"]))
    c["v"] = rng.choice([volts(), volts(), TOP - 1, -TOP])
    c |= {"current": volts(), "total": rng.randrange(-2048, 2048)}
    return c | {"random": rng.getrandbits(64), "jump_random": rng.getrandbits(64)}


def soma_tick(c):
    v, busy, saturated = c["v"], c["busy"], False
    drive = (c["total"] << c["weight_shift"]) + c["drive"]
    current = c["current"] + drive - part(c["current"], c["synapse"], c["synapse_shift"])
    if busy and c["pulse"]:
        v += part(c["rest"] - v, c["fall"], c["fall_shift"])
        high = busy = v >= c["release"]
    elif busy:
        busy, high = busy - 1, False
    else:
        position = max(v, 0) >> 6
        j = next(j for j in (0, 3, 6, 9) if position >> j < 256)
        root = math.isqrt((2 * (position >> j) + 1) << (j + 12)) if c["cir"] else 32767
        a = ((2 * (c["random"] >> 20 & 4095) - 4095) * c["gain"] >> 12) | 1
        noise = (a * root + 2 ** (c["gain_shift"] - 1)) >> c["gain_shift"] if c["gain"] else 0
        unit = int(jump_table()[c["jump_random"] >> 24 & 255]) if c["exponential"] else 65536
        jump = (c["jump_size"] * unit >> c["jump_shift"]) * (
            c["jump_random"] >> 32 < c["jump_chance"]
        )
        v += (
            part(c["level"] + c["stimulus"] - v, c["leak"], c["leak_shift"])
            + noise
            + jump
            + current
        )
        saturated = v >= TOP or (v < -TOP and not c["has_floor"])
        v = min(max(v, c["floor"]), TOP - 1)
        lucky = c["poisson"] and c["random"] >> 32 < c["chance"]
        high = v >= c["threshold"] and bool(c["pulse"] or c["resets"] or lucky)
        busy = high * (c["pulse"] or c["resets"] * c["refractory"])
        if high and c["resets"]:
            v = v - c["reset"] if c["subtract"] else c["reset"]
    state = {"next_v": v, "next_current": current, "next_busy": busy}
    return state | {"high": high, "saturated": saturated}


@pytest.mark.parametrize("timing", ["combinational", "held", "streaming"])
def test_a_soma_with_every_setting_on_a_port(timing):
    rng = random.Random(1)
    cases = [soma_case(rng, {}) for _ in range(600 if timing == "streaming" else 150)]
    expected = [soma_tick(case) for case in cases]
    step = SomaStep(v_bits=24, total=signed(12), settings=SOMA, timing=timing)
    assert stream(step, cases, expected[0], held=timing == "held") == expected
    assert any(e["saturated"] for e in expected) and any(e["high"] for e in expected)


@pytest.mark.parametrize("seed", range(24))
def test_a_soma_with_some_settings_built_in(seed):
    rng = random.Random(seed)
    sample = soma_case(rng, {})
    related = ["pulse", "resets", "poisson", "has_floor", "floor", "subtract", "reset"]
    fixed = {name: sample[name] for name in SOMA if name in related or rng.random() < 0.7}
    fixed |= {name: 0 for name in ("stimulus", "drive", "jump_size", "leak") if rng.random() < 0.4}
    cases = [soma_case(rng, fixed) for _ in range(40)]
    step = SomaStep(v_bits=24, total=signed(12), settings=SOMA | fixed, timing="streaming")
    outputs = ["high", "saturated", *(f"next_{name}" for name in step.state)]
    expected = [{name: soma_tick(case)[name] for name in outputs} for case in cases]
    assert stream(step, cases, outputs) == expected


def test_a_ban_soma_codes_strength_in_the_width_of_its_pulse():
    settings = {"pulse": 1, "threshold": 1000, "release": 500, "fall": -(1 << 14)}
    soma = Soma(v_bits=16, total=signed(14), settings=settings)
    seen = []

    async def bench(ctx):
        ctx.set(soma.tick, 1)
        for drive in (4000, 4000, 4000, 4000, 4000, 750, 0, 0):
            ctx.set(soma.total, drive)
            await ctx.tick()
            seen.append((ctx.get(soma.spike), ctx.get(soma.v)))

    simulate(soma, bench)
    halving = [(1, 4000), (1, 2000), (1, 1000), (1, 500), (0, 250)]
    assert seen == [*halving, (1, 1000), (1, 500), (0, 250)]


LEARNING = {
    **dict.fromkeys(("activity_decay", "theta_decay", "eta"), range(64)),
    **dict.fromkeys(("activity_shift", "theta_shift"), range(6, 25)),
    "bcm": FLAG,
    "unit_shift": range(5, 16),
    "increment": range(1 << 27),
    "eta_shift": range(41),
}


def learning_tick(c):
    activity = c["activity"] + c["high"] * c["increment"]
    activity -= part(c["activity"], c["activity_decay"], c["activity_shift"])
    rate = activity >> 12
    factor = rate - (c["theta"] >> c["unit_shift"]) if c["bcm"] else 2 ** c["unit_shift"]
    change = (rate * factor * c["eta"] + (c["random"] >> 24) % 2 ** c["eta_shift"]) >> c[
        "eta_shift"
    ]
    move = (rate * rate - c["theta"]) * c["theta_decay"] + c["random"] % 2 ** c["theta_shift"]
    return {
        "next_activity": activity,
        "next_theta": c["theta"] + (move >> c["theta_shift"]),
        "next_modification": min(max(change, -256), 255),
    }


USE = {"use": range(328, 32769), "inverse_use": range(25576), "depression": DECAY}
SHORT_TERM = USE | {"facilitation": DECAY, "facilitation_shift": SHIFTS, "depression_shift": SHIFTS}


def short_term_tick(c):
    extra = c["extra"] - part(c["extra"], c["facilitation"], c["facilitation_shift"])
    spent = c["spent"] - part(c["spent"], c["depression"], c["depression_shift"])
    u = c["use"] + (extra >> 9)
    released = u * ((2**24 - spent) >> 9) >> 6
    return {
        "efficacy": ((released >> 9) * c["inverse_use"] + 2**14) >> 15,
        "next_extra": extra + c["line"] * (c["use"] * (2**15 - u) >> 6),
        "next_spent": spent + c["line"] * released,
    }


@pytest.mark.parametrize("timing", ["held", "streaming"])
@pytest.mark.parametrize("built_in", [0, 0.6, 1])
def test_learning_and_short_term_steps(timing, built_in):
    rng = random.Random(f"{timing}{built_in}")

    def learning_state(c):
        sizes = {"activity": rng.randrange(12, 28), "theta": rng.randrange(8, 33), "random": 64}
        return {name: rng.getrandbits(bits) for name, bits in (sizes | {"high": 1}).items()}

    def short_term_state(c):
        extra = rng.randint(0, (2**15 - c["use"]) << 9)
        return {"extra": extra, "spent": rng.randint(0, 2**24), "line": rng.randrange(2)}

    for make, ranges, state, tick in (
        (lambda **k: LearningStep(weight_bits=8, **k), LEARNING, learning_state, learning_tick),
        (ShortTermStep, SHORT_TERM, short_term_state, short_term_tick),
    ):
        fixed = {name: rng.choice(r) for name, r in ranges.items() if rng.random() < built_in}
        cases = [{n: rng.choice(r) for n, r in ranges.items()} | fixed for _ in range(80)]
        cases = [case | state(case) for case in cases]
        expected = [tick(case) for case in cases]
        step = make(settings=ranges | fixed, timing=timing)
        assert stream(step, cases, expected[0], held=timing == "held") == expected
