// The ECP5's block RAM, in the modes that Yosys uses: 2,048 bytes of 9 bits behind two ports on
// one clock. Below 9 bits, a port sees the low 8 bits of each byte. From 18 bits up, the low
// address lines enable the bytes. At 36 bits, port A writes and port B reads with both ports' lines.
// A read of a byte that the other port is writing is undefined; here it gives the wrong bits.
module dendrogate_ecp5_ram #(
    parameter WIDTH_A = 18, WIDTH_B = 18,
    parameter [127:0] MODE_A = "NORMAL", MODE_B = "NORMAL",
    parameter [64*320-1:0] INIT = 0
) (
    input wire clk,
    input wire [1:0] enable, write, reset,  // port A is bit 0
    input wire [27:0] address,
    input wire [35:0] data_in,
    output wire [35:0] data_out
);
  reg [8:0] bytes[0:2047];
  reg [35:0] read_a = 0, read_b = 0;
  assign data_out = WIDTH_B == 36 ? read_b : {read_b[17:0], read_a[17:0]};

  integer i;
  initial
    for (i = 0; i < 2048; i = i + 1) bytes[i] = INIT[i/2*20+i%2*9+:9];

  function automatic [10:0] first_byte(input integer width, input [13:0] at);
    first_byte = width == 36 ? {at[13:5], 2'b0} : width == 18 ? {at[13:4], 1'b0} : at[13:3];
  endfunction

  function automatic [2:0] first_bit(input integer width, input [13:0] at);
    first_bit = width < 9 ? at[2:0] / width * width : 0;
  endfunction

  // The bits of byte `index` that a port writes in this clock.
  function automatic [8:0] written(input integer port, input integer width, input [10:0] index);
    reg [13:0] at;
    reg [10:0] lane;
    begin
      at = address[14*port+:14];
      lane = index - first_byte(width, at);
      if (!(enable[port] && write[port]) || lane >= (width + 8) / 9) written = 0;
      else if (width > 9) written = {9{at[lane]}};
      else written = ((10'd1 << width) - 10'd1) << first_bit(width, at);
    end
  endfunction

  task automatic access(
      input integer port, input integer width, input integer other_width, input [127:0] mode,
      inout [35:0] read);
    reg [13:0] at;
    reg [35:0] given, seen;
    reg [10:0] index;
    reg [8:0] mask, after;
    integer lane;
    begin
      at = address[14*port+:14];
      given = (data_in >> 18 * port) << first_bit(width, at);
      seen = 0;
      for (lane = 0; lane < (width + 8) / 9; lane = lane + 1) begin
        index = first_byte(width, at) + lane;
        mask = written(port, width, index);
        after = bytes[index] & ~mask | given[9*lane+:9] & mask;
        if (mask != 0) bytes[index] <= after;
        seen[9*lane+:9] = (mode == "WRITETHROUGH" ? after : bytes[index])
            ^ written(1 - port, other_width, index);
      end
      if (reset[port]) read = 0;
      else if (enable[port] && (!write[port] || mode != "NORMAL"))
        read = seen >> first_bit(width, at);
    end
  endtask

  reg [35:0] next_a = 0, next_b = 0;
  always @(posedge clk) begin
    access(0, WIDTH_A, WIDTH_B, MODE_A, next_a);
    access(1, WIDTH_B, WIDTH_A, MODE_B, next_b);
    read_a <= next_a;
    read_b <= next_b;
  end
endmodule
