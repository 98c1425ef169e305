// A tick takes V, and the synaptic current, to where arithmetic without bounds would, and stops V
// at the ends of its range. Decays are worked out from their top bits and noise is only bounded,
// so this holds to within SLACK and that bound. A wrap would miss by the whole range.
{% macro signed(name) %}{{ name if inputs[name].signed else "$signed({1'b0, %s})" % name }}{% endmacro %}
module check (
    input clk,
{% for name, shape in inputs.items() %}
    input {{ "signed " if shape.signed }}[{{ shape.width - 1 }}:0] {{ name }},
{% endfor %}
    output signed [{{ v_bits - 1 }}:0] next_v{{ ", next_current" if "current" in inputs }},
    output high, saturated, assumed, holds, witness);
  dut soma (
{% if clocked %}
      .clk(clk), .rst(1'b0),
{% endif %}
{% for name in inputs %}
      .{{ name }}({{ name }}),
{% endfor %}
{% for name, code in tied.items() %}
      .{{ name }}({{ code }}),
{% endfor %}
      .next_v(next_v), .high(high), .saturated(saturated){{ ", .next_current(next_current)" if "current" in inputs }});

  localparam V = {{ v_bits }}, W = {{ wide }};
  localparam signed [W-1:0] ZERO = 0, TOP = 64'sd{{ 2 ** (v_bits - 1) - 1 }}, SLACK = 1 << V - 3;
  localparam signed [W-1:0] NOISE = 64'sd{{ noise }}, JUMP = 64'sd{{ jump }};
{% for name, value in settings.items() %}
  wire signed [W-1:0] given_{{ name }} = {{ value }};
{% endfor %}

  // x * -decay / 2**shift, to within 1/16 of the range.
  function signed [W-1:0] part(input signed [W-1:0] x, decay, shift);
    reg signed [6:0] coarse, share;
    reg signed [13:0] product;
    begin
      coarse = x >>> V - 5;
      share = (-decay <<< 5) >>> shift;
      product = coarse * share;
      part = $signed({product, {V{1'b0}}}) >>> 10;
    end
  endfunction

  wire signed [W-1:0] bottom = given_has_floor ? given_floor : -TOP - 1;
  function signed [W-1:0] clamp(input signed [W-1:0] x);
    clamp = x > TOP ? TOP : x < bottom ? bottom : x;
  endfunction

  wire signed [W-1:0] summed = total, drive = (summed <<< {{ settings.weight_shift }}) + given_drive;
{% if "current" in inputs %}
  wire signed [W-1:0] flowing = current - part(current, given_synapse, given_synapse_shift) + drive;
  wire current_is_right = flowing - SLACK <= next_current && next_current <= flowing + SLACK;
  wire signed [W-1:0] taken = next_current;
{% else %}
  wire current_is_right = 1;
  wire signed [W-1:0] taken = drive;
{% endif %}

  wire idle = {{ "busy == 0" if "busy" in inputs else "1" }};
  wire signed [W-1:0] fallen = v + part(given_rest - v, given_fall, given_fall_shift);
  wire signed [W-1:0] sum = v + taken
      + part(given_level + given_stimulus - v, given_leak, given_leak_shift);
  wire signed [W-1:0] least = clamp(sum - SLACK - NOISE), most = clamp(sum + SLACK + NOISE + JUMP);
  wire resets = high && given_resets;
  wire signed [W-1:0] unreset = next_v + (resets ? given_reset : ZERO);
  wire v_is_right =
      !idle && given_pulse ? fallen - SLACK <= next_v && next_v <= fallen + SLACK
      : !idle ? next_v == v
      : resets && !given_subtract ? next_v == given_reset && most >= given_threshold
      : least <= unreset && unreset <= most;

  assign assumed = 1
{% for name, (low, high) in bounds.items() %}
      && {{ low }} <= {{ signed(name) }} && {{ signed(name) }} <= {{ high }}
{% endfor %}
      ;
  assign holds = current_is_right && v_is_right;
  assign witness = idle && next_v > ZERO;
endmodule
