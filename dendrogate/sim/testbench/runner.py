"""cocotb's own runner, on the simulators that dendrogate finds or installs."""

import os
import sys

from cocotb_tools.runner import Runner, get_runner

from dendrogate import tools
from dendrogate.network import values
from dendrogate.sim.bench.build import SIMULATORS, Simulator


def runner_for(simulator: Simulator) -> Runner:
    """A runner looks in this process's environment, so that is changed to hold the simulator."""
    values.choice("simulator", simulator, SIMULATORS)
    os.environ.update(tools.find(SIMULATORS[simulator]).env)
    # Verilator's makefiles call Python, and the runner's PYTHONPATH suits only this one.
    os.environ["MAKEFLAGS"] = f"{os.environ.get('MAKEFLAGS', '')} PYTHON3={sys.executable}"
    return get_runner(simulator)
