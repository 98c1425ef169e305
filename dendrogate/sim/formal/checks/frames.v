// A sender joined to a receiver: each byte of a frame arrives once and unchanged, whatever its
// value, and then four more (the checksum) and the frame's end.
module check (
    input clk, valid, ends, carries,
    input [7:0] octet,
    output ready, arrives, arrived_end,
    output [7:0] on_wire, arrived,
    output assumed, holds, witness);
  wire wire_valid, good;
  reg [3:0] rested = 0;
  wire wire_ready = carries && rested == 11;
  dut_sender sender (
      .clk(clk), .rst(1'b0),
      .frames__valid(valid), .frames__ready(ready), .frames__payload({ends, octet}),
      .bytes__valid(wire_valid), .bytes__ready(wire_ready), .bytes__payload(on_wire));
  dut_receiver receiver (
      .clk(clk), .rst(1'b0), .bytes__valid(wire_valid && wire_ready), .bytes__payload(on_wire),
      .frames__valid(arrives), .frames__payload({good, arrived_end, arrived}));

  reg stalled = 0, opened = 0, due = 0;
  reg [8:0] offered = 0;
  reg [7:0] expected = 0;
  reg [2:0] extra = 0;
  wire taken = valid && ready && !ends;

  always @(posedge clk) begin
    rested <= wire_valid && wire_ready ? 0 : rested + (rested < 11);
    {stalled, offered} <= {valid && !ready, ends, octet};
    if (arrives) begin
      {opened, due} <= 2'b10;
      extra <= arrived_end ? 0 : extra + !due;
    end
    if (taken) {due, expected} <= {1'b1, octet};
  end

  // What is offered stays until it is taken.
  assign assumed = !stalled || valid && {ends, octet} == offered;
  assign holds = !(taken && (due || extra != 0)) && (!arrives || (
      !opened ? arrived_end
      : due ? !arrived_end && arrived == expected
      : valid && ends && arrived_end == (extra == 4)));
  assign witness = arrives && due && expected == 8'h7e;
endmodule
