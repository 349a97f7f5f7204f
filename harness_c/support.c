/* Implements support.h with POSIX calls. */
#include "support.h"

#include <errno.h>
#include <signal.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

enum { CHILD_SECONDS = 60 };

void give_up(int status, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    fflush(stdout);
    fputs("amx-harness: ", stderr);
    vfprintf(stderr, format, arguments);
    fputc('\n', stderr);
    va_end(arguments);
    exit(status);
}

size_t round_up(size_t value, size_t multiple) { return (value + multiple - 1) / multiple * multiple; }

void *allocate(size_t bytes) {
    void *memory;
    bytes = round_up(bytes + !bytes, APPLE_PAGE_BYTES);
    if (posix_memalign(&memory, APPLE_PAGE_BYTES, bytes)) give_up(CANNOT_RUN, "out of memory");
    return memset(memory, 0, bytes);
}

uint64_t mix(uint64_t value) {
    value = (value ^ value >> 30) * UINT64_C(0xbf58476d1ce4e5b9);
    value = (value ^ value >> 27) * UINT64_C(0x94d049bb133111eb);
    return value ^ value >> 31;
}

static uint64_t random_state;

uint64_t random_word(void) { return mix(random_state += UINT64_C(0x9e3779b97f4a7c15)); }

void random_bytes(void *out, size_t bytes) {
    uint8_t *next = out;
    uint64_t word = random_word();
    for (; bytes >= 8; bytes -= 8, next += 8, word = random_word()) memcpy(next, &word, 8);
    memcpy(next, &word, bytes);
}

void restart_random(void) { random_state = 0; }

static const struct {
    int signal;
    const char *meaning;
} FAULTS[] = {
    {SIGILL, "an illegal instruction"}, {SIGSEGV, "a bad address"}, {SIGBUS, "a bad address"},
    {SIGTRAP, "a trap"},                {SIGABRT, "an abort"},      {SIGALRM, "no end in sight"},
};
enum { SIGNALLED = 128 };

/* To die of the signal would leave a crash report, and on macOS might open a dialogue. */
static void leave_quietly(int signal) { _exit(SIGNALLED + signal); }

const char *in_child(void (*task)(void *state), void *state, size_t bytes) {
    uint8_t *shared = mmap(NULL, bytes + 1, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANON, -1, 0);
    if (shared == MAP_FAILED) give_up(CANNOT_RUN, "cannot share memory with a child process: %s", strerror(errno));
    memcpy(shared, state, bytes);
    fflush(stdout);
    signal(SIGCHLD, SIG_DFL); /* if it came ignored, there would be no status to wait for */
    pid_t child = fork();
    if (child < 0) give_up(CANNOT_RUN, "cannot start a child process: %s", strerror(errno));
    if (child == 0) {
        for (size_t i = 0; i < COUNT(FAULTS); i++) signal(FAULTS[i].signal, leave_quietly);
        alarm(CHILD_SECONDS);
        task(shared);
        shared[bytes] = true;
        _exit(0);
    }
    int status;
    while (waitpid(child, &status, 0) < 0)
        if (errno != EINTR) give_up(CANNOT_RUN, "lost a child process: %s", strerror(errno));
    memcpy(state, shared, bytes);
    bool finished = shared[bytes];
    munmap(shared, bytes + 1);
    if (finished) return NULL;
    int cause = WIFSIGNALED(status) ? WTERMSIG(status) : WEXITSTATUS(status) - SIGNALLED;
    for (size_t i = 0; i < COUNT(FAULTS); i++)
        if (FAULTS[i].signal == cause) return FAULTS[i].meaning;
    return "an early exit";
}
