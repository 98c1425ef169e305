// A design of your own around a generated network: it counts movements toward the soma, less
// movements away from it. The network's other outputs are left unconnected.
module motion_counter (
    input wire clk,
    input wire rst,
    input wire tick,
    input wire [2:0] in_retina,
    output reg signed [7:0] position
);
  wire done;
  wire [1:0] moved;

  dendrogate_network network (
      .clk(clk), .rst(rst), .tick(tick), .in_retina(in_retina), .done(done), .spike_out(moved)
  );

  always @(posedge clk)
    if (rst) position <= 0;
    else if (done) position <= position + {7'd0, moved[0]} - {7'd0, moved[1]};
endmodule
