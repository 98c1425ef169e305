from pathlib import Path

import pytest

import dendrogate as dg
from tests.docs.test_pages import blocks


def test_the_noise_page(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("net.toml").write_text(blocks("docs/noise.md", "toml")[0])
    exec(blocks("docs/noise.md", "python")[0], names := {})
    assert names["found"] == pytest.approx(names["expected"], rel=0.12)


def test_the_learning_page(tmp_path):
    (tmp_path / "net.toml").write_text(blocks("docs/learning.md", "toml")[0])
    assert dg.run(tmp_path / "net.toml", 20_000).weights_mv(0).mean() > 2
    exec(blocks("docs/learning.md", "python")[0], names := {})
    assert names["answers"].ravel() == pytest.approx([4, 0, 0, 0], abs=0.3)
