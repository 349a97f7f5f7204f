/* Implements system.h on macOS, without root. No other file of the harness is particular to Apple's system. */
#include "system.h"

#include <dlfcn.h>
#include <libproc.h>
#include <pthread.h>
#include <pthread/qos.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/sysctl.h>
#include <time.h>
#include <unistd.h>

/* The SDK's headers leave these out. They are as in XNU's bsd/kern/sys_recount.c and its private headers. */
enum { THREAD_COUNTS_FLAVOUR = 34, SELF_COUNTS_TOTAL = 1, MOST_CORE_TYPES = 8 };

/* On macOS 13.0 to 15.3 each reading by core type leaks a reference to the thread, and the kernel panics at 2^28. */
#ifndef MOST_READINGS_BY_CORE_TYPE
#define MOST_READINGS_BY_CORE_TYPE (1 << 22)
#endif

struct thread_counts {
    uint16_t length, reserved[3];
    struct {
        uint64_t instructions, cycles, user_time, system_time, energy;
    } by_core_type[MOST_CORE_TYPES]; /* the fastest first */
};

int thread_selfcounts(uint32_t kind, void *counts, size_t bytes);

static void read_text(const char *name, char *text, size_t capacity) {
    size_t bytes = capacity - 1;
    text[sysctlbyname(name, text, &bytes, NULL, 0) == 0 ? bytes : 0] = '\0';
}

static uint32_t read_number(const char *name) {
    uint32_t value = 0;
    size_t bytes = sizeof value;
    return sysctlbyname(name, &value, &bytes, NULL, 0) == 0 ? value : 0;
}

struct machine system_machine(void) {
    struct machine machine = {.is_virtual = read_number("kern.hv_vmm_present") != 0};
    char version[32];
    read_text("machdep.cpu.brand_string", machine.chip, sizeof machine.chip);
    read_text("hw.model", machine.model, sizeof machine.model);
    read_text("kern.osproductversion", version, sizeof version);
    if (*version) snprintf(machine.system, sizeof machine.system, "macOS %s", version);
    uint32_t family = read_number("hw.cpufamily");
    if (family) snprintf(machine.family, sizeof machine.family, "0x%08x", (unsigned)family);
    return machine;
}

/* macOS pins no thread to a core. This class is the nearest thing. */
bool system_ask_for_performance_cores(void) {
    return pthread_set_qos_class_self_np(QOS_CLASS_USER_INTERACTIVE, 0) == 0;
}

/* thread_selfcounts can tell the core types apart too, but their order there depends on the kernel's version. */
static bool cycles_by_core_type(struct cycles *cycles) {
    static uint32_t readings;
    if (readings == MOST_READINGS_BY_CORE_TYPE) return false;
    readings++;
    struct thread_counts counts = {0};
    uint64_t thread;
    if (pthread_threadid_np(NULL, &thread) != 0) return false;
    int bytes = proc_pidinfo(getpid(), THREAD_COUNTS_FLAVOUR, thread, &counts, (int)sizeof counts);
    if (bytes <= 0 || counts.length == 0) return false;
    *cycles = (struct cycles){counts.by_core_type[0].cycles, 0};
    for (int type = 1; type < MOST_CORE_TYPES; type++) cycles->efficiency += counts.by_core_type[type].cycles;
    return true;
}

static bool cycles_in_total(struct cycles *cycles) {
    struct {
        uint64_t instructions, cycles;
    } counts = {0, 0};
    if (thread_selfcounts(SELF_COUNTS_TOTAL, &counts, sizeof counts) != 0) return false;
    *cycles = (struct cycles){counts.cycles, 0};
    return true;
}

bool system_cycles(enum counters counters, struct cycles *cycles) {
    return counters == COUNTERS_BY_CORE_TYPE ? cycles_by_core_type(cycles) : cycles_in_total(cycles);
}

uint64_t system_nanoseconds(void) { return clock_gettime_nsec_np(CLOCK_UPTIME_RAW); }

any_function *system_accelerate(const char *name) {
    enum { BLAS_SINGLE_THREADED = 1 };
    static void *framework;
    if (!framework) {
        setenv("VECLIB_MAXIMUM_THREADS", "1", true);
        framework = dlopen("/System/Library/Frameworks/Accelerate.framework/Accelerate", RTLD_NOW | RTLD_LOCAL);
        if (!framework) return NULL;
        int (*set_threading)(unsigned) = (int (*)(unsigned))dlsym(framework, "BLASSetThreading"); /* from macOS 15 */
        if (set_threading) set_threading(BLAS_SINGLE_THREADED);
    }
    return (any_function *)dlsym(framework, name);
}
