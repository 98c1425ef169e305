// Plays bench.sv's blocks under Verilator: for cocotb, or alone with +alone.
#include <unistd.h>

#include <cstdio>
#include <cstdlib>
#include <vector>

#include "Vtop.h"
#include "verilated.h"

int cocotb_main(int argc, char** argv);

static std::vector<uint32_t> stimulus, results;
static size_t position;
static bool ended;

extern "C" uint8_t bench_get(uint32_t* row, int words) {
    ended = position == stimulus.size();
    if (!ended)
        for (int i = 0; i < words; i++) row[i] = stimulus[position++];
    return !ended;
}

extern "C" void bench_put(const uint32_t* row, int words) {
    for (int i = 0; i < words; i++) results.push_back(row[i]);
}

static void require(bool fine, const char* name) {
    if (fine) return;
    std::perror(name);
    std::exit(1);
}

static void play_block() {
    FILE* file = std::fopen("stimulus.bin", "rb");
    require(file && !std::fseek(file, 0, SEEK_END), "stimulus.bin");
    stimulus.resize(std::ftell(file) / 4);
    std::rewind(file);
    require(std::fread(stimulus.data(), 4, stimulus.size(), file) == stimulus.size(), "stimulus.bin");
    std::fclose(file);

    position = 0;
    ended = false;
    results.clear();
    design::turn_clock(ended);

    file = std::fopen("results.bin", "wb");
    require(file && std::fwrite(results.data(), 4, results.size(), file) == results.size()
                && !std::fclose(file), "results.bin");
}

Vtop::Vtop(const char*) { design::create(); }
void Vtop::final() { design::finish(); }

void Vtop::eval_step() {
    if (design::request() == design::served()) return;
    play_block();
    if (ended) design::served() = design::request();
}

int main(int argc, char** argv) {
    Verilated::commandArgs(argc, argv);
    if (!*Verilated::commandArgsPlusMatch("alone")) return cocotb_main(argc, argv);

    const int replies = std::atoi(std::getenv("DENDROGATE_REPLIES"));
    design::create();
    for (char byte; read(STDIN_FILENO, &byte, 1) == 1;) {
        play_block();
        if (!ended || write(replies, &byte, 1) != 1) return 1;
    }
    design::finish();
    return 0;
}
