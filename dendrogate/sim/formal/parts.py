"""Finding the components of which a generated design is made."""

from collections.abc import Iterator
from typing import Any

from amaranth import Fragment


def parts(design: Any) -> list[Any]:
    """Every component within ``design``, at any depth."""

    def walk(fragment: Any) -> Iterator[Any]:
        yield from fragment.origins or ()
        for child, *_ in fragment.subfragments:
            yield from walk(child)

    return list(walk(Fragment.get(design, None)))
