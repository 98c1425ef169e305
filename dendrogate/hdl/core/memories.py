"""Every memory of a core: what its rows hold, how deep it is, and where it lies on the bus."""

from collections.abc import Mapping
from typing import Any

from amaranth import signed
from amaranth.lib import data
from amaranth.utils import ceil_log2

from dendrogate.hdl.core import settings
from dendrogate.hdl.core.geometry import WORD_BITS, Geometry, Style, ceil_div
from dendrogate.hdl.core.profile import Profile
from dendrogate.hdl.link.interface import LINES_PER_WORD
from dendrogate.mapping.learning import ACTIVITY_BITS, THETA_BITS, TRACE_BITS, USE_BITS

PHASE_BITS = 25
WAIT_BITS = 40
SATURATION_BITS = 48


def slack(profile: Profile) -> int:
    """The most axons that can be on their way when the scanner is told to stop."""
    return 36 if "short_term" in profile else 12


def burst_queue(profile: Profile) -> int:
    return 1 << ceil_log2(2 * slack(profile))


def tiles_in_flight(profile: Profile) -> int:
    """Enough to keep the pipeline full, from a tile's last slot to the end of its sweep."""
    clocks = 32 + 16 * profile.learns + 8 * bool(profile.steps)
    return min(profile.tiles, ceil_div(clocks, profile.rows_per_tile) + 1)


def outlet_reserve(profile: Profile) -> int:
    """The words of those tiles and one more, of two ends of ticks, and of four clocks' notice."""
    return ceil_div((tiles_in_flight(profile) + 1) * profile.lanes, LINES_PER_WORD) + 6


def outlet_queue(profile: Profile) -> int:
    return 1 << ceil_log2(outlet_reserve(profile) + 2)


def tile_row_bits(profile: Profile) -> int:
    """The width of the number of a row of weights within its tile."""
    return ceil_log2(profile.weight_rows)


def axon_bits(profile: Profile) -> int:
    dense = tile_row_bits(profile) if profile.dense_axons else 0
    return max(dense, ceil_log2(profile.sparse_axons))


def streams(profile: Profile) -> dict[str, str]:
    """The purpose of each of a neuron's random streams, and the datapath's port for it."""
    wanted = {
        ("membrane", "random"): profile.features & {"cir", "ou", "poisson"},
        ("jumps", "jump_random"): "jumps" in profile,
        ("learning", "random"): profile.learns,
    }
    return dict(pair for pair, present in wanted.items() if present)


def settings_layout(profile: Profile) -> data.StructLayout:
    """All that holds for one population. With ``stays``, it need not be loaded again."""
    bound = signed(profile.weight_bits) if profile.learns else 0
    members: dict[str, Any] = {
        "more_tiles": ceil_log2(profile.tiles),
        "most_in_flight": tiles_in_flight(profile).bit_length(),
        "stride": tile_row_bits(profile),
        "steps": profile.steps.bit_length(),
        "last_step": ceil_log2(profile.steps),
        "last": 1,
        "stays": 1,
        "scaled": int("short_term" in profile),
        "lowest": bound,
        "highest": bound,
        **settings.shapes(settings.population_ports(profile)),
    }
    for wave, rows in settings.waves(profile).items():
        members |= {
            f"{wave}_{key}": rows.bit_length() for key in ("first", "rows", "whole", "stride")
        }
        members |= {f"{wave}_{key}": PHASE_BITS for key in ("part", "period")}
        members |= {f"{wave}_{key}": 1 for key in ("repeat", "each")}
    return data.StructLayout(members)


class Memories:
    """``rams`` by name. ``regions`` are on the bus, each from its ``base``."""

    def __init__(self, profile: Profile) -> None:
        self.profile = profile
        self.rams: dict[str, Geometry] = {}
        self._lines()
        self._dense()
        if profile.steps:
            self._sparse()
        self._neurons()

        scan_bits, word_bits = ceil_log2(profile.scans), ceil_log2(profile.input_words)
        control = {
            "last_input_word": word_bits,
            "plain_words": word_bits + 1 if profile.shaped_words else 0,
            "last_scan": scan_bits,
            "waits": int(profile.neuron_age_bits > 0),
            "first_wait": scan_bits if profile.neuron_age_bits else 0,
            "last_short_term": ceil_log2(profile.short_term_axons),
            "unused": 1,
        }
        self.control = self._geometry("registers", control, 1)
        saturations = self._geometry("registers", {"count": 2 * WORD_BITS}, 1)
        loaded = {name: geometry for name, geometry in self.rams.items() if geometry.loaded}
        self.regions = loaded | {"control": self.control, "saturations": saturations}
        self.base: dict[str, int] = {}
        end = 0
        for name in sorted(self.regions, key=lambda name: -self.regions[name].address_bits):
            self.base[name], end = end, end + (1 << self.regions[name].address_bits)
        self.address_bits = ceil_log2(end)

    def _geometry(
        self, holds: str, members: Mapping[str, Any], depth: int, lanes: int = 1, **more: Any
    ) -> Geometry:
        profile = self.profile
        style: Style = "logic" if depth <= profile.logic_depth else "block"
        style = "spram" if more.pop("spram", False) else style
        return Geometry(
            holds, data.StructLayout(members), lanes, depth, profile.family, style, **more
        )

    def _add(
        self, name: str, holds: str, members: Mapping[str, Any], depth: int, **more: Any
    ) -> None:
        if depth:
            self.rams[name] = self._geometry(holds, members, depth, **more)

    def _lines(self) -> None:
        p, lines = self.profile, {"lines": LINES_PER_WORD}
        self._add("input_history", "past input lines", lines, p.input_words << p.input_age_bits)
        if p.neuron_age_bits:
            self._add("neuron_history", "past spikes", lines, p.neuron_words << p.neuron_age_bits)
        lanes, poisson = p.input_lanes, "poisson_inputs" in p
        rows = p.shaped_words * LINES_PER_WORD // lanes
        shape = {"chance": settings.CHANCE if poisson else 0, "hold": p.pulse_bits}
        depth, each = (rows, lanes) if "input_rates" in p else (p.shaped_words, 1)
        self._add("input_shapes", "inputs' rates and pulse lengths", shape, depth, lanes=each)
        if poisson:
            state = {"state": 64}
            self._add("input_streams", "inputs' random streams", state, rows, lanes=lanes // 2)
        if p.pulse_bits:
            self._add("input_pulses", "inputs' pulses", {"left": p.pulse_bits}, rows, lanes=lanes)

        short_term = int("short_term" in p)
        scan = {
            "mask": LINES_PER_WORD,
            "word": ceil_log2(max(p.input_words, p.neuron_words * bool(p.neuron_age_bits))),
            "lag": max(p.input_age_bits, p.neuron_age_bits),
            "neurons": int(p.neuron_age_bits > 0),
            "first_axon": axon_bits(p),
            "sparse": int(p.steps > 0),
            "plastic": int(p.learns),
            "short_term": short_term,
            "scaled": short_term,
            "rule": ceil_log2(p.short_term_rules),
            "end": 1,
        }
        self._add("scans", "words of axons", scan, p.scans)
        rule = settings.shapes(settings.SHORT_TERM_PORTS)
        self._add("short_term_rules", "short-term settings", rule, p.short_term_rules)
        traces: dict[str, int] = dict.fromkeys(("extra", "spent"), TRACE_BITS + 1)
        self._add("short_term", "short-term state", traces, p.short_term_axons)

    def _dense(self) -> None:
        p = self.profile
        if p.dense_axons:
            axon = {
                "row": max(1, tile_row_bits(p)),
                "plastic": int(p.learns),
                "efficacy": USE_BITS if "short_term" in p else 0,
            }
            depth = 1 << ceil_log2(p.dense_axons + slack(p) + 1)
            self._add("active", "active axons", axon, depth, loaded=False)
        weight = {"weight": signed(p.weight_bits), "present": int("partial_learning" in p)}
        options = {"lanes": p.lanes, "readable": True, "spram": p.weights_in_spram}
        self._add("weights", "weights", weight, p.weight_rows, **options)
        if p.learns:
            change = {"modification": signed(p.weight_bits + 1)}
            options = {"lanes": p.lanes, "loaded": False}
            self._add("modifications", "modification values", change, p.tiles, **options)

    def _sparse(self) -> None:
        p, weighted = self.profile, "sparse_weights" in self.profile
        fields = p.lanes // p.sparse_lanes
        burst = {"first": max(1, ceil_log2(p.synapse_rows)), "more": p.burst_bits}
        self._add("bursts", "places of sparse rows", burst, p.sparse_axons)
        synapse = {
            "amount": signed(p.weight_bits) if weighted else 1,
            "inhibit": int(p.inhibit_bits > 0),
            "field": ceil_log2(fields),
            "row": ceil_log2(p.counter_rows),
        }
        options = {"lanes": p.sparse_lanes, "readable": weighted, "spram": p.synapses_in_spram}
        self._add("synapses", "sparse synapses", synapse, p.synapse_rows, **options)
        counter = {"excited": p.excite_bits, "inhibited": p.inhibit_bits}
        options = {"lanes": fields, "copies": 2 * p.sparse_lanes}
        self._add("counters", "compartments' counts", counter, p.counter_rows, **options)
        step = {
            "role": 2,
            "other": ceil_log2(p.compartments),
            "decides": 1,
            "place": ceil_log2(p.compartments),
            "threshold": p.threshold_bits,
            "subtract": int(p.inhibit_bits > 0),
            "weighted": 1,
            "row": tile_row_bits(p),
            "plastic": int(p.learns),
            "direct": int(weighted),
        }
        self._add("steps", "dendrite programs", step, p.steps)
        options = {"lanes": p.lanes, "loaded": False}
        self._add("results", "compartments' results", {"result": 1}, p.compartments, **options)

    def _neurons(self) -> None:
        p = self.profile
        words = ceil_div(settings_layout(p).size, WORD_BITS)
        self._add("settings", "populations' settings", {"word": WORD_BITS}, p.populations * words)

        def add(name: str, holds: str, members: Mapping[str, Any], **more: Any) -> None:
            self._add(name, holds, members, p.tiles * p.rows_per_tile, lanes=p.somas, **more)

        volts = signed(p.v_bits)
        busy = max(p.busy_bits, int("pulse" in p))
        add("neurons", "membranes", {"v": volts, "busy": busy, "exists": 1}, readable=True)
        if "current" in p:
            add("currents", "synaptic currents", {"current": volts})
        for purpose in streams(p):
            add(f"{purpose}_streams", f"random streams for {purpose}", {"state": 64})
        if p.learns:
            add("activities", "activities", {"activity": ACTIVITY_BITS})
            add("thetas", "sliding thresholds", {"theta": THETA_BITS})
        for group, ports in settings.neuron_ports(p).items():
            add(f"each_{group}", f"each neuron's {group}", settings.shapes(ports))
        for wave, rows in settings.waves(p).items():
            value = {wave: settings.soma_ports(p)[wave]}
            self._add(f"{wave}_table", f"{wave} tables", value, rows, lanes=p.somas)
            clock = {"row": rows.bit_length(), "phase": PHASE_BITS, "wait": WAIT_BITS}
            self._add(f"{wave}_clocks", f"places in {wave} tables", clock, p.populations)
