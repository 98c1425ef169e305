"""The optional ``[hardware]`` table."""

from dataclasses import dataclass

from dendrogate.network import values


@dataclass(frozen=True, kw_only=True, eq=False)
class Hardware(values.Description):
    """Widths, both signed. Left out, they are 8 and 24 bits, or more where the network needs it."""

    weight_bits: int | None = None
    v_bits: int | None = None

    def __post_init__(self) -> None:
        self._check("weight_bits", values.integer, least=2, most=16)
        self._check("v_bits", values.integer, least=8, most=32)
