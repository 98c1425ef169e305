// A Yosys techmap. Against a constant, a comparison is a chain of ANDs and ORs that takes a LUT for
// every three bits. Yosys would give it a carry chain, which takes a cell or two for each bit.
(* techmap_celltype = "$lt $le $gt $ge" *)
module compare_with_constant (A, B, Y);
  parameter A_SIGNED = 0, B_SIGNED = 0, A_WIDTH = 1, B_WIDTH = 1, Y_WIDTH = 1;
  parameter _TECHMAP_CELLTYPE_ = "";
  parameter [A_WIDTH-1:0] _TECHMAP_CONSTMSK_A_ = 0;
  parameter [B_WIDTH-1:0] _TECHMAP_CONSTMSK_B_ = 0;
  input [A_WIDTH-1:0] A;
  input [B_WIDTH-1:0] B;
  output [Y_WIDTH-1:0] Y;

  wire _TECHMAP_FAIL_ = !(A_WIDTH && B_WIDTH && (&_TECHMAP_CONSTMSK_A_ || &_TECHMAP_CONSTMSK_B_));

  localparam N = A_WIDTH > B_WIDTH ? A_WIDTH : B_WIDTH;
  localparam SIGNED = A_SIGNED && B_SIGNED;
  localparam SWAP = _TECHMAP_CELLTYPE_ == "$gt" || _TECHMAP_CELLTYPE_ == "$ge";
  localparam OR_EQUAL = _TECHMAP_CELLTYPE_ == "$le" || _TECHMAP_CELLTYPE_ == "$ge";
  // With their sign bits inverted, signed numbers are in the order of unsigned ones.
  localparam [N-1:0] SIGN = SIGNED << N - 1;

  wire [N-1:0] a = {{N{SIGNED ? A[A_WIDTH-1] : 1'b0}}, A} ^ SIGN;
  wire [N-1:0] b = {{N{SIGNED ? B[B_WIDTH-1] : 1'b0}}, B} ^ SIGN;
  wire [N-1:0] x = SWAP ? b : a, y = SWAP ? a : b;
  wire [N:0] below;
  assign below = {~x & y | (~x | y) & below[N-1:0], OR_EQUAL};
  assign Y = below[N];
endmodule
