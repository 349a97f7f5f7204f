/* Declares what all of the harness uses: fatal errors, memory, repeatable random numbers and child processes. */
#ifndef HARNESS_SUPPORT_H
#define HARNESS_SUPPORT_H

/* Each source includes this file first, since C11 alone would hide POSIX. */
#define _DEFAULT_SOURCE
#define _DARWIN_C_SOURCE

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define COUNT(array) (sizeof(array) / sizeof *(array))

/* The exit statuses of amxgen. */
enum { CHECK_FAILED = 1, BAD_INPUT = 2, CANNOT_RUN = 3 };
enum { APPLE_PAGE_BYTES = 16384 };

_Noreturn void give_up(int status, const char *format, ...) __attribute__((format(printf, 2, 3)));

size_t round_up(size_t value, size_t multiple);

/* Zeros on whole pages of their own, to be freed with free. */
void *allocate(size_t bytes);

/* SplitMix64's output function, which vectors.py repeats. */
uint64_t mix(uint64_t value);
uint64_t random_word(void);
void random_bytes(void *out, size_t bytes);
void restart_random(void);

/* Runs `task` where a fault or a hang cannot end the run, and copies back the `bytes` at `state`.
 * Returns NULL if the task finished, else what became of it. AMX must be off. */
const char *in_child(void (*task)(void *state), void *state, size_t bytes);

#endif
