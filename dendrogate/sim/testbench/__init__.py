"""Drivers, monitors and a scoreboard for your own cocotb tests.

They work on the pins of the generated Verilog, wherever it sits in your design, clock by clock.
"""

from dendrogate.sim.testbench.drivers import CoreDriver, TickDriver
from dendrogate.sim.testbench.monitors import CoreMonitor, TickMonitor
from dendrogate.sim.testbench.runner import runner_for
from dendrogate.sim.testbench.scoreboard import Scoreboard, describe

__all__ = [
    "CoreDriver",
    "CoreMonitor",
    "Scoreboard",
    "TickDriver",
    "TickMonitor",
    "describe",
    "runner_for",
]
