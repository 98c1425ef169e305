"""The pages' own examples run, and their links lead somewhere."""

import re
from pathlib import Path

import pytest

import dendrogate as dg

ROOT = Path(__file__).parents[2]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", (ROOT / page).read_text(), re.M | re.S)


def test_the_network_page(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("net.toml").write_text(blocks("docs/network.md", "toml")[0])
    assert dg.check("net.toml").facts["synapses"] == 3 * 2 + 2 + 4 * 2
    exec(blocks("docs/network.md", "python")[0], {})
    assert dg.load("point.toml").somas["out"].tau_ms.tolist() == [10, 20]


def test_the_components_page(capsys):
    exec(blocks("docs/components.md", "python")[0], {"__name__": "example"})
    assert "module detector_sorting_network" in capsys.readouterr().out


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_to_files(page):
    links = re.findall(r"\]\((?!https?:)([^)#]+)[^)]*\)", page.read_text())
    assert [link for link in links if not (page.parent / link).exists()] == []


def test_the_architecture_page_names_files_that_exist():
    paths = re.findall(r"`([a-z_/]+(?:\.pyi?|/))`", (ROOT / "docs/architecture.md").read_text())
    assert paths and [path for path in paths if not (ROOT / "dendrogate" / path).exists()] == []
