"""Real bitstreams, and what is said when there can be none."""

import json
import re
import sys
from dataclasses import replace
from pathlib import Path
from types import SimpleNamespace

import pytest

import dendrogate as dg
from dendrogate import tools
from dendrogate.fpga.bitstream import PACKERS, make_bitstream
from dendrogate.fpga.boards import BUNDLED, load_board
from dendrogate.fpga.clock import fastest_pll
from dendrogate.fpga.retune import write_config
from dendrogate.fpga.route import place_and_route
from dendrogate.fpga.synthesis import top_module
from dendrogate.fpga.top import Clocking
from dendrogate.hdl.link.unrolled import UnrolledDesign
from dendrogate.mapping import map_network
from tests.fpga.networks import relay

BOARDS = ["icebreaker", "ulx3s-25f"]
MORE_BOARDS = [pytest.param(name, marks=pytest.mark.long) for name in ("upduino", "ulx3s-85f")]


@pytest.fixture
def net(tmp_path):
    return relay().save(tmp_path / "net.toml")


@pytest.mark.parametrize("board", [*BOARDS, *MORE_BOARDS])
def test_a_bitstream_at_a_clock_that_it_meets(cli, net, board):
    built = cli("build", net, "--board", board, "--json").json
    assert 0.97 * built["fmax_mhz"] < built["clock_mhz"] <= built["fmax_mhz"]
    assert 500 < built["cells"] < 1500
    assert built["baud"] == 3_000_000
    delay_ns = sum(step["logic_ns"] + step["routing_ns"] for step in built["critical_path"])
    assert delay_ns == pytest.approx(1000 / built["fmax_mhz"], rel=0.02)
    sync = "7eaa997e" if built["bitstream"].endswith(".bin") else "ffffbdb3"
    assert bytes.fromhex(sync) in Path(built["bitstream"]).read_bytes()[:200]
    manifest = json.loads(Path("build/bitstream/dendrogate.json").read_text())
    assert "yosys" in manifest["runs"]["build"]["tools"]


@pytest.mark.parametrize(
    ("board", "clock_mhz"),
    [("icebreaker", 9), pytest.param("ulx3s-25f", 21, marks=pytest.mark.long)],
)
def test_setting_the_clock_after_routing_equals_routing_with_it(tmp_path, board, clock_mhz):
    board, design = load_board(board), UnrolledDesign(map_network(relay()))
    retuned = make_bitstream(design, board, clock_mhz=clock_mhz, dsp=False)

    clocking = Clocking(fastest_pll(board, clock_mhz), board)
    netlist = json.loads(retuned.netlist.json.read_bytes())
    cells = top_module(netlist)["cells"]
    for name, value in clocking.pll.parameters(board).items():
        cells["pll"]["parameters"][name] = value if isinstance(value, str) else f"{value:032b}"
    for index, bit in enumerate(clocking.constants):
        table = cells[f"clock_constant_{index}"]["parameters"]
        table[next(iter(table))] = str(int(bit)) * 16
    direct = place_and_route(
        json.dumps(netlist).encode(), board, constraints=board.constraints_text()
    )
    (tmp_path / "config").write_bytes((direct.folder / "config").read_bytes())
    options = ["--compress"] * (board.chip.family == "ecp5")
    tools.find(PACKERS[board.chip.family]).run(*options, "config", "direct", cwd=tmp_path)
    assert (tmp_path / "direct").read_bytes() == retuned.path.read_bytes()
    # nextpnr works the clock out from the PLL's settings by itself.
    derived = re.findall(r"(?:PASS|FAIL) at ([\d.]+) MHz", direct.log.read_text())
    assert float(derived[-1]) == pytest.approx(retuned.clock_mhz, abs=0.02)
    assert retuned.baud == {9: 1_000_000, 21: 2_000_000}[clock_mhz]


@pytest.mark.long
@pytest.mark.parametrize("digit", range(5))
def test_each_bit_of_the_up5ks_pll_is_where_nextpnr_puts_it(tmp_path, digit):
    # Over the five patterns, no two of the 17 bits take the same values.
    word = sum((place + 1 >> digit & 1) << place for place in range(17))
    fields = {"DIVR": word & 15, "DIVF": word >> 4 & 127, "DIVQ": word >> 11 & 7}
    fields["FILTER_RANGE"] = word >> 14
    board = load_board("icebreaker")
    layout = make_bitstream(UnrolledDesign(map_network(relay())), board, dsp=False).layout
    pll = SimpleNamespace(parameters=lambda board: fields)
    write_config(layout, SimpleNamespace(board=board, pll=pll, constants=[]), tmp_path / "ours")

    routed = json.loads((layout.folder / "routed.json").read_bytes())
    settings = top_module(routed)["cells"]["pll_PLL"]["parameters"]
    settings.update({name: f"{value:032b}" for name, value in fields.items()})
    (tmp_path / "routed.json").write_text(json.dumps(routed))
    options = (
        "--up5k --package sg48 --no-pack --no-place --no-route --json routed.json --asc theirs"
    )
    tools.find("nextpnr-ice40").run(*options.split(), cwd=tmp_path)
    assert (tmp_path / "theirs").read_text().startswith((tmp_path / "ours").read_text())


def test_missed_timing_is_exit_1(cli, net):
    call = cli("build", net, "--board", "icebreaker", "--clock-mhz", 200, "--json")
    assert (call.status, call.json["passed"]) == (1, False)
    assert re.search(r"misses timing.*slowest path.*leave out --clock-mhz", call.stderr)
    assert not list(Path("build/bitstream").glob("*.bin"))


def test_too_many_multipliers_are_named(cli, tmp_path):
    soma = dg.Soma(threshold_mv=-55, noise="ou", sigma2=0.4, firing="reset")
    replace(relay(), cells={"point": dg.Cell(soma=soma)}).save(tmp_path / "net.toml")
    call = cli("build", "net.toml", "--board", "icebreaker", "--arch", "unrolled")
    assert call.status == 1
    assert re.search(r"needs \d+ multipliers \(the chip has 8\); use fewer neurons", call.stderr)


@pytest.mark.parametrize(
    ("size", "options", "message"),
    [
        (600, [], r"(SPRAMs|block RAMs), \d+ more than"),
        (80, ["--arch", "unrolled"], r"logic cells \(the chip has 5,280\); use fewer neurons"),
    ],
)
def test_a_design_far_too_large_is_refused_before_synthesis(cli, tmp_path, size, options, message):
    wiring = dg.Connection(source="in", target="out", pattern="all", weight_mv=0.1)
    replace(relay(size), connections=[wiring]).save(tmp_path / "net.toml")
    call = cli("build", "net.toml", "--board", "icebreaker", *options)
    assert call.status == 1
    assert re.search(message, call.stderr)
    assert "Synthesising" not in call.stderr


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ([], "give --board: icebreaker"),
        (["--board", "icebraker"], "did you mean 'icebreaker'"),
        (["--board", "icebreaker", "--clock-mhz", "1"], "clock_mhz"),
        (["--board", "icebreaker", "--clock-mhz", "nan"], "clock_mhz"),
    ],
)
def test_bad_options(cli, net, options, message):
    call = cli("build", net, *options)
    assert (call.status, message in call.stderr) == (2, True)


def own_board(folder, pins):
    (folder / "mine.pcf").write_text(pins)
    table = (BUNDLED / "icebreaker.toml").read_text().replace("icebreaker.pcf", "mine.pcf")
    (folder / "mine.toml").write_text(table)
    return folder / "mine.toml"


def test_a_wrong_pin_is_the_users_to_fix(cli, net, tmp_path):
    board = own_board(tmp_path, "set_io oscillator 35\nset_io uart_rx 99\nset_io uart_tx 9\n")
    call = cli("build", net, "--board", board)
    assert call.status == 2
    assert re.search(r"mine.pcf: .*'99'", call.stderr)


@pytest.mark.long
def test_the_docs_own_board(cli, net, tmp_path):
    page = Path(__file__).parents[2] / "docs" / "boards.md"
    for name, text in re.findall(r'title="(.+)"\n([^`]*)', page.read_text()):
        (tmp_path / name).write_text(text)
    built = cli("build", net, "--board", "mine.toml", "--json").json
    assert (built["board"], built["baud"]) == ("mine", 1_000_000)


@pytest.mark.long
@pytest.mark.parametrize("name", ["722817260", "C4"])
def test_the_deepest_and_the_largest_imported_cells_build_for_an_icebreaker(data, tmp_path, name):
    options = {"scale_um": 0.008} if name == "722817260" else {}
    network = dg.import_file(data / "swc" / f"{name}.swc", **options).network
    built = dg.build(network, "icebreaker", out=tmp_path)
    assert built.cells < 0.9 * 5280
    assert 12 < built.clock_mhz <= built.fmax_mhz


@pytest.fixture
def loader(tmp_path, monkeypatch):
    """A stand-in for openFPGALoader, which notes its arguments; with no board, it fails."""
    program = tmp_path / "bin" / "openFPGALoader"
    program.parent.mkdir()
    program.write_text(
        f"#!{sys.executable}\nimport os, sys\n"
        "if '--Version' in sys.argv: sys.exit(print('openFPGALoader v0.10.0'))\n"
        "if not os.path.exists('plugged'): sys.exit('unable to open ftdi device: -3')\n"
        "open('plugged', 'w').write(' '.join(sys.argv[1:]))\n"
    )
    program.chmod(0o755)
    monkeypatch.setenv("PATH", str(program.parent))
    return tmp_path / "plugged"


@pytest.mark.parametrize(
    ("board", "options", "expected"),
    [
        ("icebreaker", [], "--board=ice40_generic --write-flash --verify"),
        (
            "icebreaker",
            ["--board", "upduino"],
            "--board=ice40_generic --cable=ft232 --write-flash --verify",
        ),
        ("ulx3s-25f", [], "--board=ulx3s --write-sram"),
        ("ulx3s-25f", ["--persistent"], "--board=ulx3s --write-flash --verify"),
    ],
)
def test_flash(cli, net, loader, board, options, expected):
    built = dg.build(net, board)
    loader.touch()
    assert cli("flash", *options).status == 0
    assert loader.read_text() == f"{expected} {built.bitstream.absolute()}"


def test_flash_says_what_is_wrong(cli, net, loader):
    assert "dendrogate build" in cli("flash").stderr
    dg.build(net, "ulx3s-25f")
    for other in ("icebreaker", "ulx3s-85f"):
        call = cli("flash", "--board", other)
        assert (call.status, f"no bitstream for {other}" in call.stderr) == (2, True)
    Path("half.bit").write_bytes(Path("build/bitstream/design.bit").read_bytes()[:50_000])
    call = cli("flash", "half.bit", "--board", "ulx3s-25f")
    assert (call.status, "cut short" in call.stderr) == (2, True)
    call = cli("flash")
    assert (call.status, "unable to open ftdi device" in call.stderr) == (3, True)
    (loader.parent / "bin/openFPGALoader").unlink()
    call = cli("flash")
    assert (call.status, "apt install openfpgaloader" in call.stderr) == (3, True)
