// The player for the unrolled architecture. A row is one clock's {inputs, tick, rst}. There is a
// result, {probes, done}, for each clock in which `done` is not low; and a block ends with
// CLOSING_ROWS more, which hold the probes that are not wanted in every tick.
reg [`ROW_BITS-1:0] row = 1, next_row;
reg [`CLOSING_ROWS*`RESULT_BITS-1:0] closing;
integer i;
wire rst = row[0], tick = row[1];
wire done;

`DESIGN

always @(posedge clk) begin
  if (done !== 1'b0)
    if (!rst) begin
      `PUT(`RESULT);
      ticks_done <= ticks_done + 1;
    end
  if (`GET(next_row)) row <= next_row;
  else begin
    closing = `CLOSING;
    for (i = 0; i < `CLOSING_ROWS; i = i + 1) `PUT(closing[i*`RESULT_BITS+:`RESULT_BITS]);
    row <= 0;
    ended = 1;
  end
end
