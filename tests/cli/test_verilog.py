import re
from pathlib import Path

import pytest

import dendrogate as dg
from dendrogate import tools

NAMES = [
    "module",
    "a b",
    "<b>",
    "a_b",
    "1st",
    "clk",
    "größe",
    "树",
    "*/ endmodule //",
    "a__b",
    "`x",
]


def awkward(**soma):
    """Each awkward name is an input, a cell, a population and a compartment."""
    compartments = {name: dg.Compartment(weight_mv=4) for name in NAMES}
    cell = dg.Cell(soma=dg.Soma(threshold_mv=-55, **soma), compartments=compartments)
    return dg.Network(
        tick_ms=1,
        inputs={f"{name}!": dg.Input(size=2) for name in NAMES},
        cells=dict.fromkeys(NAMES[:3], cell),
        populations={name: dg.Population(cell=name, size=1) for name in NAMES[:3]},
        connections=[
            dg.Connection(source=f"{name}!", target=f"{NAMES[i % 3]}.{name}", pattern="all")
            for i, name in enumerate(NAMES)
        ],
    )


@pytest.mark.parametrize("arch", ["unrolled", "core"])
@pytest.mark.parametrize(
    "soma", [{}, {"noise": "cir", "sigma2": 1, "floor_mv": -75}], ids=["plain", "noisy"]
)
def test_awkward_names_give_verilog_that_lints_and_agrees(cli, arch, soma):
    path = awkward(**soma).save("net.toml")
    written = cli("verilog", path, "--arch", arch, "--json").json
    for name in {"verilog", "axi"} & written.keys():
        text = Path(written[name]).read_text()
        assert text.isascii() and "lint_off" not in text
        tools.find("verilator").run("--lint-only", written[name])
    assert "<b>" not in Path(written["ports"]).read_text()
    options = ["--verilog", written["verilog"], "--sim", "icarus", "--ticks", 40, "--json"]
    assert cli("cosim", path, *options).json["passed"]


def test_the_text_keeps_the_users_names_and_shares_modules(cli):
    source = Path(__file__).parents[2] / "examples/dendrites/xor.toml"
    written = cli("verilog", source, "--json").json
    text = Path(written["verilog"]).read_text()
    assert (written["arch"], written["clocks_per_tick"]) == ("unrolled", 1)
    assert "module dendrogate_network_xor_cell (" in text
    assert re.findall(r"dendrogate_network_compartment (\w+) \(", text) == [
        "only_first_compartment",
        "only_second_compartment",
    ]
    ports = re.findall(r"put (?:wire|reg) (?:\S+ )*?(\w+)(?: = .*)?,?\n", text.partition(");")[0])
    note = Path(written["ports"]).read_text()
    assert len(ports) == 11 and all(f"`{port}`" in note for port in ports)


def test_an_edited_file_is_not_replaced(cli):
    path = awkward().save("net.toml")
    verilog = Path(cli("verilog", path, "--json").json["verilog"])
    verilog.write_text("// mine")
    call = cli("verilog", path)
    assert (call.status, verilog.read_text()) == (2, "// mine")
