// Bit i of a counter's output is high when more than i lines are.
module check (input [{{ size - 1 }}:0] lines, output [{{ size - 1 }}:0] at_least,
              output assumed, holds, witness);
  dut counter (.lines(lines), .at_least(at_least));

  reg [{{ size - 1 }}:0] thermometer;
  integer i;
  always @* begin
    thermometer = 0;
    for (i = 0; i < {{ size }}; i = i + 1) if (lines[i]) thermometer = {thermometer, 1'b1};
  end

  assign assumed = 1;
  assign holds = at_least == thermometer;
  assign witness = at_least[{{ size - 1 }}];
endmodule
