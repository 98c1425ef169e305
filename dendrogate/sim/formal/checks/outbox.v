// To the host, which `takes` a byte only if it is the one that it wants next, and may miss any. Its
// acknowledgements and requests to rewind come at any time. Byte n of the stream, whichever n is
// `watched`, is the n-th that the host takes.
module check (
    input clk, offered, ready, takes, answer, heard, rewind,
    input [7:0] octet, other,
    input [{{ top }}:0] ack,
    output room, valid, ends,
    output [7:0] sent,
    output reg [{{ top }}:0] watched, made, wanted,
    output reg [7:0] value,
    output assumed, holds, witness, invariant);
  wire [7:0] kept;
  wire [{{ top }}:0] its_filled, its_acked, its_sent;
  wire [15:0] its_field;
  wire [2:0] its_fields, its_fsm_state;
  dut outbox (
      .slot(watched[{{ top - 1 }}:0]), .kept(kept), .other(other),
      .its_filled(its_filled), .its_acked(its_acked), .its_sent(its_sent),
      .its_field(its_field), .its_fields(its_fields), .its_fsm_state(its_fsm_state),
      .clk(clk), .rst(1'b0), .answer(answer), .heard(heard), .rewind(rewind), .ack(ack),
      .received({{ top + 1 }}'d0), .limit({{ top + 1 }}'d0), .fresh(1'b0),
      .data__valid(offered), .data__ready(room), .data__payload(octet),
      .frames__valid(valid), .frames__ready(ready), .frames__payload({ends, sent}));

  initial {made, wanted} = 0;
  reg [2:0] length = 0;  // of the header so far
  reg [7:0] earlier = 0;
  reg [{{ top }}:0] at = 0, acked = 0;
  reg missed = 0;
  wire is_wanted = valid && !ends && length == 6 && at == wanted;
  wire [{{ top }}:0] step = ack - acked, unacked = wanted - acked;

  always @(posedge clk) begin
    {watched, value} <= {watched, value};
    if (offered && room) made <= made + 1;
    if (heard) acked <= ack;
    if (valid && ready) begin
      length <= ends ? 0 : length + (length < 6);
      earlier <= sent;
      at <= length == 5 ? {sent, earlier} : at + 1;
      if (is_wanted && takes) wanted <= wanted + 1;
      if (is_wanted && !takes && wanted == watched) missed <= 1;
    end
  end

  // The host acknowledges only what it has taken, and a serial line keeps the order of frames.
  assign assumed = (!heard || step <= unacked) && (!offered || made != watched || octet == value);
  assign holds = !is_wanted || wanted != made && (wanted != watched || sent == value);
  assign witness = missed && is_wanted && wanted == watched;

  // What induction needs to know of the outbox's own state. It is proved too, never assumed.
  wire [{{ top }}:0] held = made - acked, ahead = watched - acked, after = at + 1;
  wire [2:0] state = its_fsm_state, fields = 3'd2 << length[2:1];
  assign invariant = its_filled == made && its_acked == acked
      && unacked <= held && held <= {{ size }} && (ahead >= held || kept == value)
      && (state != 0 || length == 0)
      && (!valid || (length == 6 ? state > 3 && (ends || after == its_sent)
          : length < 6 && state == {2'b01, length[0]} && its_fields == fields
            && (length != 4 || its_field == its_sent)
            && (length != 5 || {sent, earlier} == its_sent)));
endmodule
