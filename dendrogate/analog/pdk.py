"""A process design kit: where its models are, and which two transistors the circuits use."""

import re
from dataclasses import MISSING, dataclass, field, fields, replace
from functools import cache
from pathlib import Path
from typing import Any, TypeVar

from dendrogate.analog.sections import section_text
from dendrogate.errors import InputError, located, suggestion
from dendrogate.network import values
from dendrogate.network.reader import read_toml
from dendrogate.tools import gf180_models

CORNERS = ("typical", "ff", "ss", "fs", "sf")
MAP_NAME = "devices.toml"
_BUNDLED = {path.stem: path for path in sorted(Path(__file__).with_name("pdks").glob("*.toml"))}
_DEPTH = 6
_T = TypeVar("_T")


@dataclass(frozen=True)
class Conditions:
    """Process corner, supply as a share of the nominal one, and temperature."""

    corner: str = "typical"
    supply: float = 1.0
    temperature_c: float = 27.0

    def __post_init__(self) -> None:
        values.choice("corner", self.corner, CORNERS)
        values.number("supply", self.supply, least=0.5, most=1.5)
        values.number("temperature_c", self.temperature_c, least=-55, most=175)

    def __str__(self) -> str:
        return f"{self.corner}, {self.supply:.0%} supply, {self.temperature_c:g} C"


def _word(key: str, value: Any) -> None:
    if not isinstance(value, str) or not re.fullmatch(r"[\w.{}/+-]+", value, re.ASCII):
        raise InputError(f"{key} is {values.shown(value)}; give one word, as SPICE would read it")


@dataclass(frozen=True)
class Bin:
    """Sizes, ends included, that have a threshold mismatch figure of their own."""

    width_um: list[float]
    length_um: list[float]
    threshold_mismatch_mv_um: float

    def __post_init__(self) -> None:
        values.number("threshold_mismatch_mv_um", self.threshold_mismatch_mv_um, above=0)
        for key in ("width_um", "length_um"):
            if len(ends := values.instance(key, getattr(self, key), list)) != 2:
                raise InputError(f"{key} is {values.shown(ends)}; give [least, greatest]")
            values.number(f"{key}[1]", ends[1], least=values.number(f"{key}[0]", ends[0], least=0))


@dataclass(frozen=True)
class Device:
    """A transistor: a subcircuit whose MOSFET is called ``inner`` or, without that, a model.

    The standard deviations of its threshold and gain are the two mismatch figures divided by
    sqrt((W + width offset) (L + length offset)). A further threshold term may act in weak inversion
    alone: it is half gone at a current of ``weak_inversion_ua`` times W/L.
    """

    device: str
    min_width_um: float
    min_length_um: float
    threshold_mismatch_mv_um: float
    gain_mismatch_percent_um: float
    inner: str | None = None
    mismatch_width_offset_um: float = 0.0
    mismatch_length_offset_um: float = 0.0
    weak_inversion_mismatch_mv_um: float = 0.0
    weak_inversion_ua: float = 1.0
    bins: tuple[Bin, ...] = ()

    def __post_init__(self) -> None:
        _word("device", self.device)
        if self.inner is not None:
            _word("inner", self.inner)
        for key in (
            "min_width_um",
            "min_length_um",
            "threshold_mismatch_mv_um",
            "weak_inversion_ua",
        ):
            values.number(key, getattr(self, key), above=0)
        for key in ("gain_mismatch_percent_um", "weak_inversion_mismatch_mv_um"):
            values.number(key, getattr(self, key), least=0)
        for side in ("width", "length"):
            key = f"mismatch_{side}_offset_um"
            values.number(key, getattr(self, key), above=-getattr(self, f"min_{side}_um"))

    def threshold_mv_um(self, width_um: float, length_um: float) -> float:
        """The threshold mismatch figure of a size."""
        for each in self.bins:
            (narrow, wide), (short, long) = each.width_um, each.length_um
            if narrow <= width_um <= wide and short <= length_um <= long:
                return each.threshold_mismatch_mv_um
        return self.threshold_mismatch_mv_um


@dataclass(frozen=True)
class ModelFile:
    """A file to include, or one ``section`` of it. Both may hold ``{corner}``."""

    file: str
    section: str | None = None

    def __post_init__(self) -> None:
        _word("file", self.file)
        if self.section is not None:
            _word("section", self.section)


@dataclass(frozen=True)
class Pdk:
    """A device map and the folder of its models; `load_pdk` reads one.

    Without a ``folder``, each machine uses its own copy of GF180MCU's models.
    ``scale`` is the length, in metres, that the models count in. Equal devices in parallel are one
    instance with a multiplier, unless ``unit_devices`` asks for each to be written out.
    """

    name: str
    supply_v: float
    models: tuple[ModelFile, ...]
    corners: dict[str, str]
    nmos: Device
    pmos: Device
    folder: Path | None
    scale: float = 1.0
    parameters: dict[str, float] = field(default_factory=dict)
    hspice: bool = False
    unit_devices: bool = False

    def __post_init__(self) -> None:
        values.name("name", self.name)
        values.number("supply_v", self.supply_v, above=0)
        values.instance("hspice", self.hspice, bool)
        values.number("scale", self.scale, above=0)
        for corner, word in values.instance("corners", self.corners, dict).items():
            _word(f"corners.{values.choice('a key of corners', corner, CORNERS)}", word)
        if "typical" not in self.corners:
            raise InputError("corners.typical is missing; add it")
        for key, value in values.instance("parameters", self.parameters, dict).items():
            _word("a key of parameters", key)
            values.number(f"parameters.{key}", value)

    def with_unit_devices(self) -> "Pdk":
        return replace(self, unit_devices=True)

    def files(self, corner: str) -> list[tuple[Path, str | None]]:
        """Each model file of a corner, with its section."""
        word = self.corners[values.choice(f"the corner of {self.name}", corner, self.corners)]
        return [
            (
                _find(self.folder or gf180_models(), model.file.replace("{corner}", word)),
                model.section and model.section.replace("{corner}", word),
            )
            for model in self.models
        ]

    def cards(self, corner: str, *, pasted: bool = False) -> list[str]:
        """The lines that bring the models into a deck; ``pasted`` sections load faster."""
        cards = [f".options scale={self.scale:g}"] if self.scale != 1 else []
        cards += [f".param {key}={value!r}" for key, value in self.parameters.items()]
        for path, section in self.files(corner):
            if section is None:
                cards.append(f'.include "{path}"')
            elif (pasted or " " in str(path)) and (text := section_text(path, section)):
                cards.append(text)
            elif " " in str(path):
                raise InputError(
                    f"ngspice cannot take section {section} from {path}; check that it has that "
                    "section, or move it to a path without spaces"
                )
            else:
                cards.append(f'.lib "{path}" {section}')
        return cards


@cache
def _find(folder: Path, name: str) -> Path:
    """The file ``name`` that lies least deep in ``folder``."""
    for depth in range(_DEPTH + 1):
        found = sorted({path.resolve() for path in folder.glob("*/" * depth + name)})
        if len({path.read_bytes() for path in found}) > 1:
            raise InputError(f"{found[0]} and {found[1]} differ; give the folder of the right one")
        if found and re.search(r"[\"'`$;\n]", str(found[0])):
            raise InputError(f"ngspice cannot open {found[0]}; use a path without quotes, $ or ;")
        if found:
            return found[0]
    raise InputError(f"{folder} holds no {name}; give the folder of the PDK's models")


def _made(kind: type[_T], table: Any, place: str, **fixed: Any) -> _T:
    declared = [f for f in fields(kind) if f.name not in fixed]  # pyright: ignore[reportArgumentType]
    with located(place):
        known = [f.name for f in declared]
        for key in values.instance("this", table, dict):
            if key not in known:
                raise InputError(f"unknown key {key!r}; {suggestion(key, known)}")
        for f in declared:
            if f.name not in table and f.default is MISSING and f.default_factory is MISSING:
                raise InputError(f"{f.name} is missing; add it")
        return kind(**table, **fixed)


def _listed(kind: type, table: Any, key: str, place: str) -> None:
    """Turn the list of tables under ``key``, if there is one, into objects."""
    if isinstance(table, dict) and key in table:
        listed = enumerate(values.instance(place, table[key], list))
        table[key] = tuple(_made(kind, item, f"{place}[{i}]") for i, item in listed)


def _read(path: Path, folder: Path | None) -> Pdk:
    with located(path):
        table = read_toml(path)
        for key in sorted(table.keys() & {"nmos", "pmos"}):
            _listed(Bin, table[key], "bins", f"{key}.bins")
            table[key] = _made(Device, table[key], key)
        _listed(ModelFile, table, "models", "models")
    return _made(Pdk, table, str(path), folder=folder and folder.resolve(), unit_devices=False)


def load_pdk(folder: str | Path | None = None, device_map: str | Path | None = None) -> Pdk:
    """The PDK in ``folder``; by default GF180MCU, which is installed on first need.

    The map is ``device_map``, or else the folder's ``devices.toml``, or else the bundled one
    (GF180MCU, SKY130) whose files the folder holds.
    """
    if folder is None:
        return _read(Path(device_map or _BUNDLED["gf180mcu"]), None)
    folder = Path(folder)
    if not folder.is_dir():
        raise InputError(f"{folder} is no folder; give the folder of the PDK's models")
    if device_map or (folder / MAP_NAME).exists():
        return _read(Path(device_map or folder / MAP_NAME), folder)
    reasons = []
    for path in _BUNDLED.values():
        pdk = _read(path, folder)
        try:
            pdk.files("typical")
        except InputError as error:
            reasons.append(f"not {pdk.name}: {str(error).partition(';')[0]}")
        else:
            return pdk
    raise InputError(
        f"{folder} is no PDK that dendrogate knows ({'; '.join(reasons)}); "
        f"describe its devices in a {MAP_NAME} there, or in the file that --device-map names"
    )
