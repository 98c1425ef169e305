"""Everything between a host and an engine: UART, frames, retry, commands, pacing and AXI."""
