// Step 2 of the tick, by counting: k, l and d lines of the three ports are high.
module check (
{% for port, size in ports.items() if size %}
    input [{{ size - 1 }}:0] {{ port }},
{% endfor %}
    output reg [{{ bits - 1 }}:0] k, l, d,
    output active, assumed, holds, witness);
  dut compartment (
{% for port, size in ports.items() if size %}
      .{{ port }}({{ port }}),
{% endfor %}
      .active(active));

  integer i;
  always @* begin
{% for port, size in ports.items() %}
    {{ "kld"[loop.index0] }} = 0;
{% if size %}
    for (i = 0; i < {{ size }}; i = i + 1) {{ "kld"[loop.index0] }} = {{ "kld"[loop.index0] }} + {{ port }}[i];
{% endif %}
{% endfor %}
  end

  localparam [{{ bits - 1 }}:0] THRESHOLD = {{ threshold }}, ONE = 1;
  wire [{{ bits - 1 }}:0] theta = d < THRESHOLD ? THRESHOLD - d : ONE;
  wire [{{ bits - 1 }}:0] against = {{ "l" if subtracts else "0" }};
  wire defined = k >= theta + against{{ "" if subtracts else " && l == 0" }};

{% if floor_only %}
  // DEC lines alone would take the threshold to 0 or below, and no net count is left.
  assign assumed = d >= THRESHOLD;
  assign holds = !active || k > against;
  assign witness = active && k == against + ONE;
{% else %}
  assign assumed = 1;
  assign holds = active == defined;
  assign witness = active == {{ can_be_active | int }};
{% endif %}
endmodule
