// The part of the harness that is compiled with each design.
#include "Vbench.h"
#include "Vbench___024root.h"
#include "Vtop.h"

namespace design {
static Vbench* top;

#if VM_TRACE
static VerilatedVcdC* waveform;
static uint64_t time_ps, wave_from, wave_to;

static uint64_t option(const char* name) {
    return std::strtoull(std::strchr(Verilated::commandArgsPlusMatch(name), '=') + 1, nullptr, 10);
}
static void begin_waveform() {
    wave_from = option("wave_from=");
    wave_to = option("wave_to=");
    Verilated::traceEverOn(true);
    waveform = new VerilatedVcdC;
    top->trace(waveform, 99);
    waveform->open("waveform.vcd");
}
static void sample() {
    const uint64_t tick = top->rootp->bench__DOT__ticks_done;
    time_ps += 5000;
    if (wave_from <= tick && tick <= wave_to) waveform->dump(time_ps);
}
static void end_waveform() { waveform->close(); }
#else
static void begin_waveform() {}
static void sample() {}
static void end_waveform() {}
#endif

void create() {
    top = new Vbench("");
    begin_waveform();
    top->clk = 0;
    top->eval();
}

void finish() {
    top->final();
    end_waveform();
}

void turn_clock(const bool& ended) {
    const VerilatedContext& context = *top->contextp();
    while (!ended && !context.gotFinish()) {
        top->clk = 1;
        top->eval();
        sample();
        top->clk = 0;
        top->eval();
        sample();
    }
}

uint8_t& request() { return top->rootp->bench__DOT__request; }
uint8_t& served() { return top->rootp->bench__DOT__served; }
}  // namespace design
