// The top of every simulation. A block is a file of stimulus rows in and a file of result rows out.
// cocotb asks for one by inverting `request`; the clock then runs, with no call into Python, until
// the rows are used up and `served` equals `request`. The player decides what a row means.
`timescale 1ns / 1ps
`include "ports.sv"

`ifdef VERILATOR
// harness.cpp turns the clock, moves the rows and writes the waveform.
module bench (input wire clk);
  import "DPI-C" function bit bench_get(output bit [`ROW_BITS-1:0] row, input int words);
  import "DPI-C" function void bench_put(input bit [`RESULT_BITS-1:0] row, input int words);
  `define GET(row) bench_get(row, `ROW_BITS / 32)
  `define PUT(row) bench_put(row, `RESULT_BITS / 32)
`else
module bench;
  reg clk = 0;
  integer stimulus_file, results_file;
  `define GET(row) $fread(row, stimulus_file)
  `define PUT(row) $fwrite(results_file, "%z", row)
`endif

  reg request /* verilator public_flat_rw */ = 0;
  reg served /* verilator public_flat_rw */ = 0;
  reg ended = 0;
  // How many ticks the design has finished since the simulation began.
  reg [31:0] ticks_done /* verilator public_flat_rd */ = 0;

  // Which planted fault is switched on, in a design that has them.
  reg [31:0] fault;
  initial if (!$value$plusargs("fault=%d", fault)) fault = 0;

  `include "player.sv"

`ifndef VERILATOR
  always @(request)
    if (request != served) begin
      stimulus_file = $fopen("stimulus.bin", "rb");
      results_file  = $fopen("results.bin", "wb");
      while (!ended) begin
        #5 clk = 1;
        #5 clk = 0;
      end
      $fwrite(results_file, "DONE");  // $fwrite is silent about a full disk
      $fclose(stimulus_file);
      $fclose(results_file);
      ended  = 0;
      served = request;
    end

  // With no cocotb, each byte on stdin asks for a block.
  string replies_name;
  integer replies;
  initial
    if ($value$plusargs("alone=%s", replies_name)) begin
      replies = $fopen(replies_name, "w");
      while ($fgetc(32'h8000_0000) != -1) begin
        #1 request = !request;
        wait (served == request);
        $fwrite(replies, ".");
        $fflush(replies);
      end
    end

  integer wave_from, wave_to;
  initial
    if ($value$plusargs("wave_from=%d", wave_from) && $value$plusargs("wave_to=%d", wave_to)) begin
      wait (ticks_done >= wave_from);
      $dumpfile("waveform.vcd");
      $dumpvars(0, bench);
      wait (ticks_done > wave_to);
      $dumpoff;
    end
`endif
endmodule
