// What cocotb's own main program for Verilator expects of a design. One step here plays a whole
// block, so that neither that program nor harness.cpp depends on the design: both compile once.
#pragma once
#include <cstdint>

struct Vtop {
    explicit Vtop(const char* name);
    void eval_step();
    void eval_end_step() {}
    bool eventsPending() { return false; }
    uint64_t nextTimeSlot() { return 0; }
    void final();
};

// What design.cpp, which is compiled with each design, gives the harness.
namespace design {
void create();
void finish();
void turn_clock(const bool& ended);
uint8_t& request();
uint8_t& served();
}  // namespace design
