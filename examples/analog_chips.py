"""What do undersized weight registers do to a network, and what wins the loss back?

Sixteen neurons with BCM synapses run on simulated chips whose registers have a twentieth of the
default gate area. Calibrating each chip's codes removes most of the error, and so does letting the
weights go on learning on the chip.
"""

from pathlib import Path

import dendrogate as dg
from dendrogate.api.spice_files import SpiceResult


def network() -> dg.Network:
    soma = dg.Soma(tau_ms=20, threshold_mv=-55, firing="reset")
    return dg.Network(
        tick_ms=1,
        hardware=dg.Hardware(weight_bits=7),
        inputs={"afferents": dg.Input(size=8, rate_hz=40)},
        cells={"cell": dg.Cell(soma=soma)},
        populations={"layer": dg.Population(cell="cell", size=16)},
        connections=[
            dg.Connection(
                source="afferents",
                target="layer",
                fan_in=4,
                weight_mv=2.5,
                plasticity=dg.Plasticity(rule="bcm", max_mv=7.5),
            )
        ],
    )


def main(out: Path, chips: int = 30) -> SpiceResult:
    result = dg.spice(
        network(),
        levels="network",
        unit_um=(0.22, 1),
        mirror_um=(0.5, 0.5),
        max_inl_lsb=1,
        max_gain_error=0.2,
        samples=0,
        chips=chips,
        out=out,
    )
    print(result)
    return result


if __name__ == "__main__":
    main(Path("build/analog_chips"))
