"""Checks of single values, with messages that name the key and the fix."""

import math
from collections.abc import Collection
from dataclasses import fields
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from dendrogate.errors import InputError, suggestion
from dendrogate.network import limits

Numbers: TypeAlias = float | NDArray[np.float64]
"""One number for all, or one for each neuron, line or pair."""


class Description:
    """Base of the frozen dataclasses of a description, which compare by value, arrays included."""

    def _store(self, key: str, value: Any) -> None:
        object.__setattr__(self, key, value)

    def _check(self, key: str, check: Any, *args: Any, **bounds: Any) -> None:
        """Replace the field ``key``, where it is set, by its checked and normalised value."""
        if (value := getattr(self, key)) is not None:
            self._store(key, check(key, value, *args, **bounds))

    def _unused(self, keys: Collection[str], reason: str) -> None:
        for key in keys:
            if getattr(self, key) is not None:
                raise InputError(f"{key} has no effect {reason}; remove it")

    def _require(self, keys: Collection[str], reason: str) -> None:
        for key in keys:
            if getattr(self, key) is None:
                raise InputError(f"{key} is missing; it is needed {reason}")

    def settings(self) -> dict[str, Any]:
        """The fields by name."""
        return {field.name: getattr(self, field.name) for field in fields(self)}  # pyright: ignore[reportArgumentType]

    def __eq__(self, other: Any) -> bool:
        return type(other) is type(self) and _same(self.settings(), other.settings())

    __hash__ = object.__hash__


def _same(a: Any, b: Any) -> bool:
    if isinstance(a, np.ndarray) or isinstance(b, np.ndarray):
        return np.array_equal(a, b)
    if isinstance(a, dict) and isinstance(b, dict):
        return a.keys() == b.keys() and all(_same(a[key], b[key]) for key in a)
    return bool(a == b)


def shown(value: Any) -> str:
    """A value for a message, cut short where it is long."""
    text = repr(value.tolist() if isinstance(value, np.generic) else value)
    return text if len(text) <= 60 else text[:57] + "..."


def array(
    key: str,
    value: Any,
    *,
    dimensions: Collection[int] = (0, 1),
    whole: bool = False,
    above: float | None = None,
    least: float | None = None,
    most: float | None = None,
    infinite: bool = False,
) -> Any:
    """``value`` as a Python number or a read-only array, once every entry is within bounds."""
    kind = "whole number" if whole else "number"
    wanted = " or ".join(
        (f"a {kind}", f"a list of {kind}s", f"a table of {kind}s in rows of one length")[n]
        for n in dimensions
    )
    try:
        given = np.asarray(value)
    except ValueError:
        given = np.asarray(None)
    if given.dtype.kind not in "iuf" or given.ndim not in dimensions:
        raise InputError(f"{key} is {shown(value)}; give {wanted}")

    def refuse(bad: Any, fix: str) -> None:
        if np.any(bad):
            where = np.unravel_index(np.argmax(bad), given.shape)
            place = "".join(f"[{i}]" for i in where)
            raise InputError(f"{key}{place} is {shown(given[where])}; give {fix}")

    if given.dtype.kind == "f":
        refuse(np.isnan(given), f"a {kind}")
        if whole:
            refuse(given != np.floor(given), "a whole number")
    if above is not None:
        refuse(given <= above, f"more than {above:g}")
    if least is not None:
        refuse(given < least, f"{least:g} or more")
    if most is not None:
        refuse(given > most, f"at most {most:,}")
    huge = (given > np.float64(limits.MAGNITUDE)) | (given < np.float64(-limits.MAGNITUDE))
    refuse(huge & (given != math.inf) if infinite else huge, "a finite number within ±1e12")
    if given.ndim == 0:
        return int(given) if whole else float(given)
    small = whole and most is not None and most < 2**31
    checked = given.astype(np.int32 if small else np.int64 if whole else np.float64)
    checked.flags.writeable = False
    return checked


def number(key: str, value: Any, **bounds: Any) -> float:
    return array(key, value, dimensions=(0,), **bounds)


def integer(key: str, value: Any, **bounds: Any) -> int:
    return array(key, value, dimensions=(0,), whole=True, **bounds)


def seed(key: str, value: Any) -> int:
    """A whole number from 0 up, of any size."""
    plain = isinstance(value, int | np.integer) and not isinstance(value, bool)
    return int(value) if plain and value >= 0 else integer(key, value, least=0)


def choice(key: str, value: Any, known: Collection[str]) -> str:
    if not isinstance(value, str) or value not in known:
        raise InputError(f"{key} is {shown(value)}; {suggestion(value, known)}")
    return value


def flag(key: str, value: Any) -> bool:
    if not isinstance(value, bool | np.bool_):
        raise InputError(f"{key} is {shown(value)}; give true or false")
    return bool(value)


def name(key: str, value: Any) -> str:
    printable = isinstance(value, str) and value.isprintable() and value == value.strip()
    if not printable or not 0 < len(value) <= limits.NAME_LENGTH:
        raise InputError(
            f"{key} is {shown(value)}; give a name of 1 to {limits.NAME_LENGTH} printable "
            "characters with no space at either end"
        )
    return str(value)


def instance(key: str, value: Any, kind: type) -> Any:
    if not isinstance(value, kind):
        raise InputError(f"{key} is {shown(value)}; give a {kind.__name__}")
    return value


def named(key: str, value: Any, kind: type) -> dict[str, Any]:
    """A copy of a table of objects by name."""
    return {
        name(f"a name in {key}", label): instance(f"{key}.{label}", item, kind)
        for label, item in instance(key, value, dict).items()
    }


def one_each(key: str, value: Any, count: int, what: str) -> None:
    """Refuse a list that does not have one entry for each of ``count`` things."""
    if np.ndim(value) and len(value) != count:
        raise InputError(
            f"{key} has {len(value):,} values for {count:,} {what}; give one number, or one each"
        )


def ticks(duration_ms: Any, tick_ms: float) -> Any:
    """A duration as the nearest whole number of ticks; a half rounds up."""
    return np.floor(np.minimum(np.divide(duration_ms, tick_ms), 2.0**62) + 0.5 + 1e-9).astype(int)
