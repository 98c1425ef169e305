import re
from pathlib import Path

import pytest

PREAMBLES = {"icebreaker": b"\x7e\xaa\x99\x7e", "ulx3s-25f": b"\xff\xff\xbd\xb3"}


def check_demo(call):
    assert call.status == 0 and call.json["passed"]
    for board, preamble in PREAMBLES.items():
        assert preamble in Path(call.json["bitstreams"][board]).read_bytes()[:200]
    page = Path(call.json["report"]).read_text()
    sources = re.findall(r'(?:src|href)="(.{0,22})', page)
    assert sum(source == "data:image/png;base64," for source in sources) == 6
    assert all(source.startswith(("data:", "#")) for source in sources)
    assert "16 compartments" in page and 'class="failed"' not in page


def test_a_real_cell_goes_through_the_whole_chain(cli, data):
    check_demo(cli("demo", "--swc", data / "swc/pyramidal.swc", "--json"))


@pytest.mark.long
def test_the_bundled_cell_goes_through_the_whole_chain(cli):
    check_demo(cli("demo", "--json"))
