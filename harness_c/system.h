/* Declares all that the harness needs beyond POSIX. apple.c implements it on a Mac, and host.c when emulated. */
#ifndef HARNESS_SYSTEM_H
#define HARNESS_SYSTEM_H

#include "support.h"

/* What the system will not tell is empty. */
struct machine {
    char chip[80], model[80], system[80], family[16];
    bool is_virtual;
};

/* In order of preference. */
enum counters { COUNTERS_BY_CORE_TYPE, COUNTERS_IN_TOTAL, NO_COUNTERS };

/* The calling thread's cycles so far, with those spent in the kernel. A total is all in `performance`. */
struct cycles {
    uint64_t performance, efficiency;
};

struct machine system_machine(void);
bool system_ask_for_performance_cores(void);
bool system_cycles(enum counters counters, struct cycles *cycles);
uint64_t system_nanoseconds(void);

typedef void any_function(void);

/* A function of the Accelerate framework, whose BLAS is kept to the calling thread, or NULL. */
any_function *system_accelerate(const char *name);

#endif
