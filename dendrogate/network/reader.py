"""Reading the network file."""

import tomllib
from dataclasses import MISSING, fields
from pathlib import Path
from typing import Any, TypeVar

from dendrogate.errors import InputError, located, suggestion
from dendrogate.network import limits, values
from dendrogate.network.arrays import read_array
from dendrogate.network.cell import Cell, Compartment
from dendrogate.network.connection import Connection
from dendrogate.network.groups import Input, Population
from dendrogate.network.hardware import Hardware
from dendrogate.network.network import Network
from dendrogate.network.plasticity import Plasticity, ShortTerm
from dendrogate.network.soma import OVERRIDABLE, Soma
from dendrogate.network.waveform import SHAPES

FORMAT = 1

_T = TypeVar("_T")
_TABLES = {"hardware": Hardware, "soma": Soma, "plasticity": Plasticity, "short_term": ShortTerm}
_NAMED = {"inputs": Input, "cells": Cell, "compartments": Compartment, "populations": Population}
_ARRAYS = {*OVERRIDABLE, "pairs", "weight_mv", "delay_ticks", "times_ms", "values"}


def read_toml(path: Path) -> dict[str, Any]:
    """The tables of a TOML file."""
    if not path.is_file():
        raise InputError("there is no such file")
    if path.stat().st_size > limits.FILE_BYTES:
        raise InputError(
            f"the file is past the limit of {limits.FILE_BYTES >> 20} MB; "
            "put large arrays in .npy files beside it"
        )
    try:
        return tomllib.loads(path.read_text(encoding="utf-8-sig"))
    except UnicodeDecodeError:
        raise InputError("this is not UTF-8 text; save it as UTF-8") from None
    except ValueError as error:
        raise InputError(f"this is not valid TOML: {error}") from None
    except RecursionError:
        raise InputError("lists or tables are nested too deeply") from None


def load(path: str | Path) -> Network:
    """Read and check a network file."""
    path = Path(path)
    with located(path):
        document = read_toml(path)
        version = document.pop("format", None)
        if version is None:
            raise InputError(f"format is missing; start the file with format = {FORMAT}")
        if values.integer("format", version) != FORMAT:
            raise InputError(f"format is {version}, but this release reads format {FORMAT}")
        return build_from_table(Network, document, "", path.parent)


def _table(value: Any, place: str) -> dict[str, Any]:
    if not isinstance(value, dict):
        raise InputError(f"{place} is {values.shown(value)}; give a table of keys")
    return value


def build_from_table(kind: type[_T], table: Any, place: str, folder: Path) -> _T:
    """One object from its table, whose tables within are built first."""
    prefix = f"{place}: " if place else ""
    declared = fields(kind)  # pyright: ignore[reportArgumentType]
    known = [field.name for field in declared if field.name != "matrix"]
    required = [f.name for f in declared if f.default is MISSING and f.default_factory is MISSING]
    if kind is Population:
        known, required = [*known, *OVERRIDABLE], ["cell", "size"]
    for key in _table(table, place):
        if key not in known:
            raise InputError(f"{prefix}unknown key {key!r}; {suggestion(key, known)}")
    for key in required:
        if key not in table:
            raise InputError(f"{prefix}{key} is missing; add it")
    arguments = {
        key: _value(kind, key, value, f"{place}.{key}" if place else key, folder)
        for key, value in table.items()
    }
    try:
        return kind(**arguments)
    except InputError as error:
        raise InputError(f"{prefix}{error}") from None


def _value(owner: type | None, key: str, value: Any, place: str, folder: Path) -> Any:
    if owner is Population and key in ("soma", "weights_mv"):
        return {
            name: _value(None, name if key == "soma" else "values", item, f"{place}.{name}", folder)
            for name, item in _table(value, place).items()
        }
    if key in _TABLES:
        return build_from_table(_TABLES[key], value, place, folder)
    if key in _NAMED and owner is not Hardware:
        items = _table(value, place).items()
        return {
            name: build_from_table(_NAMED[key], item, f"{place}.{name}", folder)
            for name, item in items
        }
    if key == "connections":
        if not isinstance(value, list):
            raise InputError("start each connection with [[connections]], in double brackets")
        return [
            build_from_table(Connection, item, f"{key}[{i}]", folder)
            for i, item in enumerate(value)
        ]
    if key == "stimulus_mv" or (key == "jump_rate_hz" and isinstance(value, dict)):
        rest = dict(_table(value, place))
        shape = values.choice(f"{place}.shape", rest.pop("shape", None), SHAPES)
        return build_from_table(SHAPES[shape], rest, place, folder)
    if key == "file" and isinstance(value, str):
        return folder / value
    if key in _ARRAYS and isinstance(value, str) and value.endswith(".npy"):
        with located(place):
            return read_array(folder / value)
    return value
