// The player for an engine. A row is a command, which lasts until it is finished; a result is
// {value, kind}. streamed.py has the same numbers.
localparam IDLE = 0, EVENT = 1, DRAIN = 2, WRITE = 3, READ = 4, RESET = 5, STALL = 6;
localparam [31:0] OUTPUT = 0, WATCH = 1, WORD = 2, CYCLES = 3, HUNG = 4, UNSTABLE = 5, UNKNOWN = 6;

reg  [63:0] row = {RESET[2:0], 61'd0}, next_row;
wire [ 2:0] command = row[63:61];
wire [22:0] address = row[54:32];
wire [31:0] data = row[31:0];

reg [31:0] waited = 0, cycles = 0, in_flight = 0, random = 1, held_payload;
reg [7:0] stall = 0;  // the output is refused in stall / 256 of the clocks
reg held = 0, hung = 0, finished;
reg [`RESULT_BITS-1:0] result;
reg [31:0] patience;  // how many clocks a command may take
initial if (!$value$plusargs("patience=%d", patience)) $fatal(1, "give +patience");

wire rst = command == RESET;
wire inputs_valid = command == EVENT;
wire outputs_ready = random[7:0] >= stall;
wire bus_start = (command == WRITE || command == READ) && waited == 0;
wire bus_write = command == WRITE;
wire inputs_ready, outputs_valid, bus_done, watch_valid;
wire [31:0] outputs_payload, bus_read_data;
wire [`WATCH_BITS-1:0] watch;

`DESIGN

`define REPORT(kind, value) begin result = {value, kind}; `PUT(result); end

always @(posedge clk) begin
  case (command)
    EVENT: finished = inputs_ready;
    DRAIN: finished = $signed(in_flight) <= 0;
    WRITE, READ: finished = bus_done;
    default: finished = 1;
  endcase

  if (rst) begin
    in_flight <= 0;
    held <= 0;
  end else if (!hung) begin
    if (^{inputs_ready, outputs_valid, bus_done, watch_valid} === 1'bx) begin
      `REPORT(UNKNOWN, 32'd0)
      hung <= 1;
    end
    if (watch_valid) `REPORT(WATCH, watch)
    if (held && (!outputs_valid || outputs_payload !== held_payload)) `REPORT(UNSTABLE, held_payload)
    held <= outputs_valid && !outputs_ready;
    held_payload <= outputs_payload;
    if (outputs_valid && outputs_ready) begin
      `REPORT(OUTPUT, outputs_payload)
      ticks_done <= ticks_done + outputs_payload[31];
    end
    in_flight <= in_flight + (inputs_valid && inputs_ready && data[31])
        - (outputs_valid && outputs_ready && outputs_payload[31]);

    if (command == READ && bus_done) `REPORT(WORD, bus_read_data)
    if (command == STALL) stall <= data[7:0];
    if (command == DRAIN && finished) begin
      `REPORT(CYCLES, cycles)
      cycles <= 0;
    end else if (command == EVENT || command == DRAIN) cycles <= cycles + 1;
    if (waited == patience) begin
      `REPORT(HUNG, {29'd0, command})
      hung <= 1;
    end
  end
  if (stall != 0) random <= {random[23:0], random[31:24] ^ random[21:14] ^ random[10:3]} + 32'd1;

  if (finished || hung) begin
    waited <= 0;
    if (`GET(next_row)) row <= next_row;
    else begin
      row <= 0;
      ended = 1;
    end
  end else waited <= waited + 1;
end
