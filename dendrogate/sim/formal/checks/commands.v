// Bytes from the host become words, each given once to the engine's input or to its bus. Each of
// the engine's output events and of the words read goes to the host once, low byte first.
module check (
    input clk, byte_valid, host_ready, engine_ready, event_valid, done, idle,
    input [7:0] octet,
    input [31:0] event_word, read_word,
    output byte_ready, input_valid, start, write, event_ready, reply_valid,
    output [31:0] input_word, written,
    output [7:0] reply,
    output assumed, holds, witness);
  dut commands (
      .clk(clk), .rst(1'b0), .idle(idle),
      .from_host__valid(byte_valid), .from_host__ready(byte_ready), .from_host__payload(octet),
      .to_host__valid(reply_valid), .to_host__ready(host_ready), .to_host__payload(reply),
      .inputs__valid(input_valid), .inputs__ready(engine_ready), .inputs__payload(input_word),
      .outputs__valid(event_valid), .outputs__ready(event_ready), .outputs__payload(event_word),
      .bus__start(start), .bus__write(write), .bus__write_data(written),
      .bus__done(done), .bus__read_data(read_word));

  reg [31:0] word = 0, outgoing = 0;
  reg [1:0] bytes_in = 0, bytes_out = 0;
  reg [5:0] place = 0, last = 0;
  reg in_command = 0, writes = 0, due = 0, asked = 0, replying = 0, gave = 0;
  wire [31:0] whole = {octet, word[31:8]};
  wire byte_moves = byte_valid && byte_ready;
  wire to_input = input_valid && engine_ready, to_bus = start && write;
  wire answered = event_valid && event_ready || done && !write;

  always @(posedge clk) begin
    if (to_input || to_bus) {due, gave} <= 2'b01;
    if (byte_moves) {word, bytes_in} <= {whole, bytes_in + 2'd1};
    if (byte_moves && bytes_in == 3)
      if (in_command) {due, in_command, place} <= {1'b1, place != last, place + 6'd1};
      else {in_command, writes, last, place} <= {!whole[31], whole[30:24], whole[5:0]};
    asked <= start || asked && !done;
    if (!replying) {replying, outgoing} <= {answered, idle ? read_word : event_word};
    else if (host_ready) {replying, bytes_out} <= {bytes_out != 3, bytes_out + 2'd1};
  end

  // The bus answers only when asked, and an engine gives no events while it is idle or asked.
  assign assumed = (asked || !done) && !(event_valid && idle) && (idle || !(start || asked))
      && !(byte_moves && bytes_in == 3 && !in_command && &whole[31:30]);
  assign holds = !(byte_moves && due)
      && (!to_input || due && !writes && input_word == word)
      && (!to_bus || due && writes && written == word)
      && !(answered && replying) && reply_valid == replying
      && (!replying || reply == outgoing[8*bytes_out+:8]);
  assign witness = gave && replying && bytes_out == 3;
endmodule
