/* A stand-in for macOS's system calls, which misbehaves in each way named in the variable MAC.
 *
 * Its cycle counter is exact: 4 for an AMX instruction, 50 for set or clr, and 3000 for a reading.
 * With "ticks", its clock is exact too, so a time budget buys as many samples on a slow machine as on a fast one.
 */
#include "answers.h"

#include <errno.h>
#include <libproc.h>
#include <pthread/qos.h>
#include <stdlib.h>
#include <string.h>
#include <sys/sysctl.h>
#include <unistd.h>

enum { THREAD = 77, READING_CYCLES = 3000, READINGS_BEFORE_PANIC = 2000, TICK_NANOSECONDS = 250000 };

static uint64_t performance, efficiency, readings;
static bool on_efficiency_core;

bool asked(const char *behaviour) {
    static const char *list;
    if (!list) list = getenv("MAC") ? getenv("MAC") : "";
    return strstr(list, behaviour);
}

void spend(uint64_t cycles) {
    if (on_efficiency_core) efficiency += 3 * cycles;
    else performance += cycles;
}

static int fail(int error) {
    errno = error;
    return -1;
}

int sysctlbyname(const char *name, void *value, size_t *bytes, void *new_value, size_t new_bytes) {
    uint32_t number = 0xfa33415e;
    const char *text = NULL;
    if (new_value || new_bytes) abort();
    if (asked("no-sysctl")) return fail(ENOENT);
    if (!strcmp(name, "machdep.cpu.brand_string")) text = asked("odd-name") ? "A \"b\" \\ \xc3\xa9\n" : "Apple M3 Max";
    else if (!strcmp(name, "hw.model")) text = "Mac15,9";
    else if (!strcmp(name, "kern.osproductversion"))
        text = asked("odd-name") ? "far too long to be the version of macOS" : "14.5";
    else if (!strcmp(name, "kern.hv_vmm_present")) number = asked("virtual");
    else if (strcmp(name, "hw.cpufamily")) abort();
    size_t needed = text ? strlen(text) + 1 : sizeof number;
    if (needed > *bytes) return fail(ENOMEM);
    memcpy(value, text ? (const void *)text : &number, *bytes = needed);
    return 0;
}

int pthread_set_qos_class_self_np(qos_class_t qos_class, int relative_priority) {
    if (qos_class != QOS_CLASS_USER_INTERACTIVE || relative_priority) abort();
    return asked("no-qos") ? EPERM : 0;
}

int pthread_threadid_np(void *thread, uint64_t *id) {
    *id = THREAD;
    return thread ? EINVAL : 0;
}

uint64_t clock_gettime_nsec_np(clockid_t clock) {
    struct timespec now;
    if (clock != CLOCK_UPTIME_RAW) abort();
    static uint64_t ticks;
    if (asked("ticks")) return ++ticks * TICK_NANOSECONDS;
    clock_gettime(CLOCK_PROCESS_CPUTIME_ID, &now); /* so that a busy machine gets as many samples */
    return (uint64_t)now.tv_sec * 1000000000 + (uint64_t)now.tv_nsec;
}

static void read_counters(void) {
    readings++;
    spend(READING_CYCLES + (asked("jitter") ? rand() % 4 : 0) + (asked("noise") ? rand() % 100000 : 0));
    on_efficiency_core = asked("always-slow") || (asked("migrates") && rand() % 4 == 0);
}

/* XNU's layout, in words: a count, then five for each core type, of which the second is its cycles. */
int proc_pidinfo(int pid, int flavor, uint64_t arg, void *buffer, int buffersize) {
    if (pid != getpid() || flavor != 34 || arg != THREAD) abort();
    static unsigned leaked;
    if (asked("panics") && ++leaked > READINGS_BEFORE_PANIC) abort();
    if (asked("no-pidinfo") || (asked("flaky") && readings > 2 && rand() % 8 == 0)) return errno = EINVAL, 0;
    read_counters();
    uint64_t words[11] = {2, 1, performance, 1, 1, 1, 1, efficiency, 1, 1, 1};
    if (asked("frozen")) words[2] = words[7] = 0;
    size_t bytes = (size_t)buffersize < sizeof words ? (size_t)buffersize : sizeof words;
    memcpy(buffer, words, bytes);
    return (int)bytes;
}

int thread_selfcounts(uint32_t kind, void *counts, size_t bytes) {
    if (kind != 1 || asked("no-selfcounts")) return fail(ENOTSUP);
    read_counters();
    uint64_t words[2] = {1, asked("frozen") ? 0 : performance + efficiency};
    memcpy(counts, words, bytes < sizeof words ? bytes : sizeof words);
    return 0;
}
