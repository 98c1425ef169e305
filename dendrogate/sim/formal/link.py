"""Claims about the host link, each for every clock from power-up."""

import re

from dendrogate.hdl.link.commands import Commands
from dendrogate.hdl.link.frames import FrameReceiver, FrameSender
from dendrogate.hdl.link.retry import Inbox, Outbox
from dendrogate.hdl.link.top import BUFFER_BYTES
from dendrogate.hdl.verilog import to_verilog
from dendrogate.sim.formal.proof import DESIGN, SEARCH, Claim, Proof, check

_FINDS_INVARIANT = "scorr; dc2; addflop; pdr -T 600"
_INDUCTION_CLOCKS = 4
_SMALL_BUFFER = 8
"""Bytes. A fault at the end of a buffer shows within a few frames in this one."""


def _one_byte_kept(design: str, address_bits: int) -> str:
    """The buffer keeps only the byte at ``slot``, and gives any ``other`` at other addresses."""
    ports = f"input [{address_bits - 1}:0] slot, input [7:0] other, output reg [7:0] kept,"
    for pattern, replacement in {
        rf"module {DESIGN} \(": rf"\g<0>{ports}",
        r"= buffer\[(\w+)\];": r"= \1 == slot ? kept : other;",
        r"buffer\[(\w+)\] <= ": r"if (\1 == slot) kept <= ",
        r"\binitial for [^=]+= 0;[^;]+;[^;]+;": "",
    }.items():
        design = re.sub(pattern, replacement, design)
    return design


def _showing(design: str, text: str) -> str:
    """With an output ``its_<register>`` for each that the check ``text`` connects."""
    for name in re.findall(r"\.its_(\w+)\(", text):
        design = re.sub(
            rf"(?s)(module {DESIGN} \()(.*?\breg (\[\d+:0\] |){name} = .*?)endmodule",
            rf"\1output \3its_{name},\2assign its_{name} = {name};\nendmodule",
            design,
        )
    return design


def buffer_claim(part: Inbox | Outbox) -> Claim:
    name, size = type(part).__name__.lower(), part.buffer_bytes
    top = size.bit_length() - 1
    text = check(name, size=size, top=top)
    design = _showing(_one_byte_kept(to_verilog(part, DESIGN), top), text)
    return Claim(f"{name} of {size} bytes", design, text, SEARCH, induction=_INDUCTION_CLOCKS)


def link() -> Proof:
    framing = to_verilog(FrameSender(), f"{DESIGN}_sender")
    framing += to_verilog(FrameReceiver(), f"{DESIGN}_receiver")
    frames = Claim("frames", framing, check("frames"), _FINDS_INVARIANT)
    commands = Claim(
        "commands", to_verilog(Commands(), DESIGN), check("commands"), _FINDS_INVARIANT
    )
    sizes = sorted(set(BUFFER_BYTES.values()))
    claims = [buffer_claim(part(size)) for part in (Inbox, Outbox) for size in sizes]
    inbox, outbox = (buffer_claim(part(_SMALL_BUFFER)) for part in (Inbox, Outbox))
    broken = [
        inbox.broken("taking a repeated frame", r"\(header\[\d+:0\] == received\)", "1'b1"),
        outbox.broken("overwriting what is not acknowledged", r"\(acked \^", "(sent ^"),
        frames.broken("leaving the escape byte bare", r"\(byte_ == 8'd125\)", "1'b0"),
        commands.broken("offering a word again", r"(\n {8,})inputs__valid <= 1'b0;", r"\1"),
    ]
    statement = "the link neither loses nor repeats a byte or a word, in a run of any length"
    return Proof("link", statement, [*claims, frames, commands], broken)
