/* Implements system.h for an emulated run on any POSIX system. It can tell only the wall time. */
#include "system.h"

#include <time.h>

struct machine system_machine(void) { return (struct machine){.chip = "amxgen's emulator"}; }

bool system_ask_for_performance_cores(void) { return false; }

bool system_cycles(enum counters counters, struct cycles *cycles) {
    (void)counters, (void)cycles;
    return false;
}

any_function *system_accelerate(const char *name) {
    (void)name;
    return NULL;
}

uint64_t system_nanoseconds(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (uint64_t)now.tv_sec * 1000000000 + (uint64_t)now.tv_nsec;
}
