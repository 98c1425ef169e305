"""An engine with AXI4-Stream ports for its events, and an AXI4-Lite port for its bus."""

from typing import Any

from amaranth import Module, ResetInserter, Signal
from amaranth.lib import wiring
from amaranth.lib.fifo import SyncFIFO
from amaranth.lib.wiring import In, Out

from dendrogate.hdl.link.interface import ADDRESS_BITS, Design
from dendrogate.hdl.link.shell import Register, Shell

AXI_TOP = "dendrogate_axi"
RESET = 5
"""The word address of a register that only this wrapper has."""
OKAY, SLVERR = 0b00, 0b10
_SETTLE_CLOCKS = 4

_ADDRESS = ADDRESS_BITS + 3
_PORTS = {
    **{"s_axis_tdata": In(32), "s_axis_tvalid": In(1), "s_axis_tready": Out(1)},
    **{"m_axis_tdata": Out(32), "m_axis_tlast": Out(1)},
    **{"m_axis_tvalid": Out(1), "m_axis_tready": In(1)},
    **{"s_axi_awaddr": In(_ADDRESS), "s_axi_awvalid": In(1), "s_axi_awready": Out(1)},
    **{"s_axi_wdata": In(32), "s_axi_wstrb": In(4), "s_axi_wvalid": In(1), "s_axi_wready": Out(1)},
    **{"s_axi_bresp": Out(2), "s_axi_bvalid": Out(1), "s_axi_bready": In(1)},
    **{"s_axi_araddr": In(_ADDRESS), "s_axi_arvalid": In(1), "s_axi_arready": Out(1)},
    **{"s_axi_rdata": Out(32), "s_axi_rresp": Out(2)},
    **{"s_axi_rvalid": Out(1), "s_axi_rready": In(1)},
}


class _Prefixed:
    """The ports of a component that share a prefix, as attributes."""

    def __init__(self, component: wiring.Component, prefix: str) -> None:
        self._component, self._prefix = component, prefix

    def __getattr__(self, name: str) -> Signal:
        return getattr(self._component, self._prefix + name)


class AxiTop(wiring.Component):
    """Each stream word is an `Event`; a byte address is four times a `Shell`'s word address.

    The bus never waits for a stream, so it cannot hang a processor that serves both. While a tick
    is in flight, any access but a read of a `Register` or a write of `RESET` gets ``SLVERR`` and
    has no effect. So does a write of less than a whole word.
    """

    def __init__(self, design: Design) -> None:
        self.design = design
        super().__init__(_PORTS)

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        clear, hold = Signal(), Signal()
        shell = Shell(self.design.engine(), self.design.identity)
        arriving, leaving = SyncFIFO(width=32, depth=2), SyncFIFO(width=32, depth=2)
        for name, part in {"shell": shell, "arriving": arriving, "leaving": leaving}.items():
            m.submodules[name] = ResetInserter(clear)(part)
        source, sink = _Prefixed(self, "s_axis_t"), _Prefixed(self, "m_axis_t")
        m.d.comb += [
            source.ready.eq(arriving.w_rdy & ~hold),
            arriving.w_en.eq(source.valid & ~hold),
            arriving.w_data.eq(source.data),
            shell.inputs.valid.eq(arriving.r_rdy),
            shell.inputs.payload.eq(arriving.r_data),
            arriving.r_en.eq(shell.inputs.ready),
            leaving.w_en.eq(shell.outputs.valid),
            leaving.w_data.eq(shell.outputs.payload),
            shell.outputs.ready.eq(leaving.w_rdy),
            sink.valid.eq(leaving.r_rdy),
            sink.data.eq(leaving.r_data),
            sink.last.eq(leaving.r_data[-1]),
            leaving.r_en.eq(sink.ready),
        ]
        self._lite(m, shell, clear=clear, hold=hold, waiting=arriving.r_rdy)
        return m

    def _lite(self, m: Module, shell: Shell, *, clear: Signal, hold: Signal, waiting: Any) -> None:
        axi, bus = _Prefixed(self, "s_axi_"), shell.bus
        whole, refused = Signal(), Signal()
        settling = Signal(range(_SETTLE_CLOCKS))
        response = refused.replicate(2) & SLVERR
        own = ~bus.address[-1]
        m.d.comb += [axi.bresp.eq(response), axi.rresp.eq(response)]
        m.d.sync += [bus.start.eq(0), clear.eq(0)]

        with m.FSM():
            with m.State("choose"):
                # Reads and writes take turns when both wait.
                writing = axi.awvalid & axi.wvalid & (~bus.write | ~axi.arvalid)
                with m.If(writing | axi.arvalid):
                    m.d.sync += [bus.write.eq(writing), refused.eq(0), settling.eq(0)]
                    m.next = "accept"
            with m.State("accept"):
                with m.If(bus.write):
                    m.d.comb += [axi.awready.eq(1), axi.wready.eq(1)]
                    m.d.sync += [bus.address.eq(axi.awaddr[2:]), bus.write_data.eq(axi.wdata)]
                    m.d.sync += whole.eq(axi.wstrb.all())
                with m.Else():
                    m.d.comb += axi.arready.eq(1)
                    m.d.sync += [bus.address.eq(axi.araddr[2:]), whole.eq(1)]
                m.next = "decode"
            with m.State("decode"):
                with m.If(own & ~bus.write):
                    m.d.sync += bus.start.eq(1)
                    m.next = "access"
                with m.Else():
                    m.d.sync += hold.eq(1)
                    m.next = "settle"
            with m.State("settle"):  # Until `idle` has seen the last word that was let in.
                m.d.sync += settling.eq(settling + 1)
                resetting = own & (bus.address[: Register.IDENTITY.bit_length()] == RESET)
                with m.If(settling == _SETTLE_CLOCKS - 1):
                    m.next = "respond"
                    with m.If(whole & resetting):
                        m.d.sync += clear.eq(1)
                    with m.Elif(whole & shell.idle & ~waiting):
                        m.d.sync += bus.start.eq(1)
                        m.next = "access"
                    with m.Else():
                        m.d.sync += [refused.eq(1), axi.rdata.eq(0)]
            with m.State("access"):
                with m.If(bus.done):
                    with m.If(~bus.write):
                        m.d.sync += axi.rdata.eq(bus.read_data)
                    m.next = "respond"
            with m.State("respond"):
                m.d.sync += hold.eq(0)
                m.d.comb += [axi.bvalid.eq(bus.write), axi.rvalid.eq(~bus.write)]
                with m.If(axi.bvalid & axi.bready | axi.rvalid & axi.rready):
                    m.next = "choose"
