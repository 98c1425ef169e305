"""The errors that users see, each with its exit status."""

import difflib
import importlib
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from types import ModuleType


class DendrogateError(Exception):
    """Base of every error that carries a message meant for the user."""

    exit_status = 3


class CheckFailed(DendrogateError):
    """The work could not meet a check: the design does not fit, or misses timing."""

    exit_status = 1


class InputError(DendrogateError, ValueError):
    """A file, argument or description is wrong."""

    exit_status = 2


class ToolError(DendrogateError):
    """An external program or optional package is missing or broke."""

    exit_status = 3


@contextmanager
def located(place: object) -> Iterator[None]:
    """Put ``place`` (a file, a table) in front of any `InputError` raised inside."""
    try:
        yield
    except InputError as error:
        raise InputError(f"{place}: {error}") from None


def suggestion(word: object, known: Iterable[str]) -> str:
    """The end of a message about an unknown name: the nearest known one, or a list."""
    names = list(known)
    if near := difflib.get_close_matches(str(word), names, n=1):
        return f"did you mean {near[0]!r}?"
    if not names:
        return "none is defined"
    return "choose from " + ", ".join(map(repr, names[:20])) + (", ..." if names[20:] else "")


def optional_module(name: str, extra: str) -> ModuleType:
    """Import a package that belongs to the optional extra ``extra``."""
    try:
        return importlib.import_module(name)
    except ImportError as error:
        raise ToolError(
            f"this needs the {name.partition('.')[0]} package ({error}); install dendrogate's "
            f"'{extra}' extra, in a clone with: pip install '.[{extra}]'"
        ) from None
