import re

import numpy as np
import pytest

from dendrogate import tools
from dendrogate.analog.pdk import load_pdk

# Textbook BSIM4 devices as bare models: a user's PDK of the simplest kind.
MODELS = """* toy process
.lib nominal
.model n nmos level=54 version=4.8 toxe=7n toxp=7n toxm=7n vth0=0.6 drout=5 pdiblc2=1e-4
.model p pmos level=54 version=4.8 toxe=7n toxp=7n toxm=7n vth0=-0.6 drout=5 pdiblc2=1e-4
.endl
"""
DEVICE = """
min_width_um = 0.3
min_length_um = 0.3
threshold_mismatch_mv_um = 5
gain_mismatch_percent_um = 0.5
"""
MAP = f"""name = "Toy"
supply_v = 3.0
models = [{{ file = "toy.lib", section = "{{corner}}" }}]
corners = {{ typical = "nominal" }}

[nmos]
device = "n"{DEVICE}
[pmos]
device = "p"{DEVICE}"""


@pytest.fixture(scope="session")
def pdk():
    return load_pdk()


@pytest.fixture
def toy_pdk(tmp_path):
    """The folder of a user's PDK, with capitals and a space in its path."""
    folder = tmp_path / "My Kit"
    (folder / "models").mkdir(parents=True)
    (folder / "models" / "toy.lib").write_text(MODELS)
    (folder / "devices.toml").write_text(MAP)
    return folder


@pytest.fixture(scope="session")
def plain_ngspice():
    """Run a deck in the ngspice program, and give the table that it prints, without its index."""

    def run(path):
        printed = tools.find("ngspice").run("-b", path.name, cwd=path.parent, timeout_s=300).stdout
        return np.array([row.split() for row in re.findall(r"^\d+\t(.*)$", printed, re.M)], float)

    return run
