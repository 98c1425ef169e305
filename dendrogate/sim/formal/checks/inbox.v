// From the host: frames may be lost, damaged, repeated, out of order or too long, and the reader
// may stall. Byte n of the stream, whichever n is `watched`, comes out as the n-th byte.
module check (
    input clk, enable, valid, ends, good, ready,
    input [7:0] octet, other,
    output [7:0] delivered,
    output offered,
    output [{{ top }}:0] received,
    output reg [{{ top }}:0] watched, count,
    output reg [7:0] value,
    output assumed, holds, witness, invariant);
  wire [7:0] kept;
  wire [{{ top }}:0] its_filled, its_taken;
  wire [31:0] its_header;
  wire [7:0] its_seen;
  wire its_overflowed, its_fetched;
  dut inbox (
      .slot(watched[{{ top - 1 }}:0]), .kept(kept), .other(other),
      .its_filled(its_filled), .its_taken(its_taken), .its_header(its_header),
      .its_seen(its_seen), .its_overflowed(its_overflowed), .its_fetched(its_fetched),
      .clk(clk), .rst(1'b0), .enable(enable), .received(received),
      .frames__valid(valid), .frames__payload({good, ends, octet}),
      .data__valid(offered), .data__ready(ready), .data__payload(delivered));

  initial count = 0;
  reg [1:0] recent = 0;  // items in the last two clocks
  reg [3:0] length = 0;  // of the frame, up to 8
  reg [31:0] header = 0;
  reg [{{ top }}:0] at = 0;  // the place of the frame's next byte, if it is in order
  reg [4:0] untrue = 0;  // which of the last four bytes, or any before, are not the stream's
  reg [1:0] waited = 0;
  reg lost_one = 0;
  wire [{{ top }}:0] owed = received - count;

  always @(posedge clk) begin
    {watched, value} <= {watched, value};
    recent <= {recent, valid};
    if (valid) length <= ends ? 0 : length + (length < 8);
    if (valid && ends && !good) lost_one <= 1;
    if (valid && length < 4) {header, at, untrue} <= {octet, header[31:8], received, 5'd0};
    else if (valid && !ends) begin
      at <= at + 1;
      untrue <= {|untrue[4:3], untrue[2:0], at == watched && octet != value};
    end
    if (offered && ready) count <= count + 1;
    waited <= owed != 0 && !offered ? waited + 1 : 0;
  end

  // Items are three clocks apart. A frame that is in order and passes its checksum is as the host
  // sent it; of the others nothing is assumed.
  assign assumed = !(valid && recent)
      && !(valid && ends && good && header[{{ top }}:0] == received && untrue[4]);
  assign holds = owed <= {{ size }} + 1 && waited != 3
      && (!offered || owed != 0 && (count != watched || delivered == value));
  assign witness = lost_one && offered && ready && count == watched && count != 0;

  // What induction needs to know of the inbox's own state. It is proved too, never assumed.
  wire [{{ top }}:0] next_out = count + offered, held = received - next_out, ahead = watched - next_out;
  wire [{{ top }}:0] used = its_filled - next_out, written = at - received, age = at + ~watched;
  wire [7:0] seen = ~(8'hff << length);
  assign invariant = its_taken == next_out && its_header == header
      && length <= 8 && its_seen == seen && !(its_fetched && (offered || held == 0))
      && held <= {{ size }} && (ahead >= held || kept == value)
      && (length == 0 || held <= used && used <= {{ size }})
      && (length == 0 || its_overflowed || its_filled == at
          && (length == 8 ? written >= 4 : written == (length > 4 ? length[1:0] : 2'd0))
          && (age >= written || kept == value || untrue[age < 4 ? age[2:0] : 3'd4]));
endmodule
