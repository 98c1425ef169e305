import json
from dataclasses import dataclass
from pathlib import Path

import pytest
from hypothesis import settings

from dendrogate.cli.main import main

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")

DATA = Path(__file__).resolve().parents[2] / "shared" / "data"


@pytest.fixture(scope="session")
def data():
    """The folder of real recordings and morphologies."""
    if not DATA.is_dir():
        pytest.skip("the real data (../shared/data) is absent")
    return DATA


@dataclass
class Call:
    status: int
    stdout: str
    stderr: str

    @property
    def json(self):
        return json.loads(self.stdout)


@pytest.fixture
def cli(capfd, tmp_path, monkeypatch):
    """Run the command line in an empty folder: `cli("check", path, "--json").json`."""
    monkeypatch.chdir(tmp_path)

    def call(*words):
        capfd.readouterr()
        status = main([str(word) for word in words])
        return Call(status, *capfd.readouterr())

    return call
