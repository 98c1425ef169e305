"""Our own step in Yosys's script."""

import itertools
import shutil

from dendrogate import tools
from dendrogate.fpga.synthesis import CONSTANT_COMPARISONS


def test_comparisons_with_constants_are_proved_to_keep_their_meaning(tmp_path):
    operands = [("u", f"{bits}'d{value}") for bits, value in [(3, 5), (6, 0), (6, 37), (9, 300)]]
    operands += [("s", text) for text in ("3'sd5", "3'sd2", "6'sd32", "6'sd21", "9'sd490")]
    terms = [
        f"{left} {operator} {right}"
        for pair, operator in itertools.product(operands, ["<", "<=", ">", ">="])
        for left, right in (pair, pair[::-1])
    ]
    ports = f"input [5:0] u, input signed [5:0] s, output [{len(terms) - 1}:0] y"
    (tmp_path / "a.v").write_text(
        f"module a({ports}); assign y = {{{', '.join(terms)}}}; endmodule"
    )
    shutil.copy(CONSTANT_COMPARISONS, tmp_path / "map.v")
    script = [
        "read_verilog a.v; wreduce; copy a b; techmap -map map.v b",
        "select -assert-none b/t:$lt b/t:$le b/t:$gt b/t:$ge",
        "miter -equiv -flatten -make_assert a b both; sat -verify -prove-asserts both",
    ]
    assert "SUCCESS" in tools.find("yosys").run("-p", "; ".join(script), cwd=tmp_path).stdout
