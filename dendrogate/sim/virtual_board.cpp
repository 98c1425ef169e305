// Runs a Verilated BoardTop, with a serial adapter between its UART pins and a pseudo-terminal.
// Arguments: the terminal's descriptor, the clock in Hz, and the ports clock_khz and baud_step.
// It ends when its standard input is closed.
#include <poll.h>
#include <termios.h>
#include <unistd.h>

#include <algorithm>
#include <cstdlib>
#include <deque>
#include <vector>

#include "Vboard.h"

// Verilator's library asks for this.
double sc_time_stamp() { return 0; }

// The rate that the host has set on the terminal: at a wrong one, both sides see noise.
static double host_baud(int terminal) {
    termios settings;
    tcgetattr(terminal, &settings);
    switch (cfgetospeed(&settings)) {
        case B3000000: return 3e6;
        case B2000000: return 2e6;
        case B1500000: return 1.5e6;
        case B1000000: return 1e6;
        default: return 115200;
    }
}

struct Adapter {
    std::deque<unsigned char> to_board;
    std::vector<unsigned char> to_host;
    double bits_per_clock = 0, send_time = 0, receive_time = 0;
    unsigned sending = 0, received = 0;
    int bits_received = -1;

    bool drive() {
        if (sending && (send_time += bits_per_clock) >= 1) send_time -= 1, sending >>= 1;
        if (!sending && !to_board.empty()) {
            sending = 1 << 9 | to_board.front() << 1;
            to_board.pop_front();
        }
        return !sending || sending & 1;
    }

    void sample(bool pin) {
        if (bits_received < 0) {
            if (!pin) bits_received = 0, received = 0, receive_time = 0.5;
        } else if ((receive_time += bits_per_clock) >= 1) {
            receive_time -= 1;
            received |= pin << bits_received;
            if (++bits_received == 10) to_host.push_back(received >> 1), bits_received = -1;
        }
    }
};

int main(int, char** argv) {
    const int terminal = atoi(argv[1]), burst = 2048;
    const double clock_hz = atof(argv[2]);
    Vboard board;
    board.clock_khz = atoi(argv[3]);
    board.baud_step = atoi(argv[4]);
    Adapter adapter;
    for (long quiet = 0;; quiet++) {
        pollfd watched[] = {{STDIN_FILENO, POLLIN, 0}, {terminal, POLLIN, 0}};
        // The longer the board has been quiet, the more milliseconds it dozes between bursts.
        poll(watched, 2, std::min(quiet / 16, 100L));
        if (watched[0].revents) return 0;
        if (watched[1].revents & POLLIN) {
            unsigned char bytes[4096];
            const ssize_t count = read(terminal, bytes, sizeof bytes);
            if (count > 0) adapter.to_board.insert(adapter.to_board.end(), bytes, bytes + count);
            adapter.bits_per_clock = host_baud(terminal) / clock_hz;
        }
        for (int clock = 0; clock < burst; clock++) {
            board.uart_rx = adapter.drive();
            board.clk = 0, board.eval();
            board.clk = 1, board.eval();
            adapter.sample(board.uart_tx);
        }
        if (board.busy || adapter.sending || !adapter.to_host.empty()) quiet = 0;
        // What does not fit is lost, as it is in a real adapter that nobody reads.
        if (!adapter.to_host.empty()) (void)!write(terminal, adapter.to_host.data(), adapter.to_host.size());
        adapter.to_host.clear();
    }
}
