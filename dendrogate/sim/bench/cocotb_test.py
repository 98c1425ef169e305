"""The cocotb test that runs inside the simulator.

The model and the scoreboard stay in the calling process, where they work beside the simulator and
are loaded once for any number of simulations. Each byte on stdin asks for one block.
"""

import os
from typing import Any

import cocotb
from cocotb.triggers import Timer


@cocotb.test()
async def play_blocks(dut: Any) -> None:
    replies = int(os.environ["DENDROGATE_REPLIES"])
    await Timer(1, "ns")
    level = 0
    while request := os.read(0, 1):
        level ^= 1
        dut.request.value = level
        while dut.served.value != level:
            await dut.served.value_change
        os.write(replies, request)
