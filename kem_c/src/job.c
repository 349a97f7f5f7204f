/* Cuts an operation's buffers from one borrowed block of memory, its arena, and wipes them when it ends. */
#include "job.h"

#include "secret.h"

#ifdef __SANITIZE_ADDRESS__ /* so that the sanitizer sees the ends of the buffers, and not just of the arena */
#include <sanitizer/asan_interface.h>
#else
#define ASAN_POISON_MEMORY_REGION(start, bytes) (void)0
#define ASAN_UNPOISON_MEMORY_REGION(start, bytes) (void)0
#endif

/* More than any operation uses, so that registers which the compiler spilled are wiped too. */
#ifdef __OPTIMIZE__
enum { STACK_BYTES = 8192 };
#else
enum { STACK_BYTES = 65536 };
#endif

bool amxkem_start(struct job *job, const struct kernels *kernels) {
    *job = (struct job){.kernels = kernels, .arena = amxkem_borrow_arena()};
    if (!job->arena) return false;
    ASAN_POISON_MEMORY_REGION(job->arena, ARENA_BYTES);
    job->had_independent_timing = amxkem_set_independent_timing(true);
    return true;
}

void *amxkem_take_public(struct job *job, size_t bytes) {
    uint8_t *start = job->arena + job->taken_bytes;
    job->taken_bytes += (bytes + SLACK_BYTES + PAGE_BYTES - 1) / PAGE_BYTES * PAGE_BYTES;
    if (job->taken_bytes > ARENA_BYTES) __builtin_trap(); /* sizes never depend on the input */
    ASAN_UNPOISON_MEMORY_REGION(start, bytes + SLACK_BYTES);
    return start;
}

void *amxkem_take(struct job *job, size_t bytes) {
    void *start = amxkem_take_public(job, bytes);
    if (job->secret_count == MAX_BUFFERS) __builtin_trap();
    job->secrets[job->secret_count].start = start;
    job->secrets[job->secret_count++].bytes = bytes + SLACK_BYTES;
    return start;
}

static __attribute__((noinline)) void wipe_stack(void) {
    uint8_t stack[STACK_BYTES];
    wipe(stack, sizeof stack);
}

void amxkem_finish(struct job *job) {
    for (size_t i = 0; i < job->secret_count; i++) wipe(job->secrets[i].start, job->secrets[i].bytes);
    ASAN_UNPOISON_MEMORY_REGION(job->arena, ARENA_BYTES);
    amxkem_return_arena(job->arena);
    wipe_stack();
    amxkem_set_independent_timing(job->had_independent_timing);
}

bool amxkem_draw_random(uint8_t *out, size_t bytes) {
    const struct settings *settings = amxkem_thread_settings();
    return (settings->random ? settings->random : amxkem_system_random)(settings->random_context, out, bytes) == 0;
}
