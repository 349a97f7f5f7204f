/* Defines a job, which holds what one operation works with: its kernels, its randomness and its buffers. */
#ifndef AMXKEM_JOB_H
#define AMXKEM_JOB_H

#include "kernels.h"
#include "system.h"

enum { SLACK_BYTES = 64, MAX_BUFFERS = 32 };

struct job {
    const struct kernels *kernels;
    bool had_independent_timing;
    uint8_t *arena;
    size_t taken_bytes, secret_count;
    struct {
        void *start;
        size_t bytes;
    } secrets[MAX_BUFFERS];
};

/* False if there is no memory. Otherwise the same function must call amxkem_finish, which wipes every buffer from
 * amxkem_take and the stack beneath that function. */
bool amxkem_start(struct job *job, const struct kernels *kernels);
void amxkem_finish(struct job *job);

/* A buffer fit for a kernel, with arbitrary contents. It has pages of its own, since the core and AMX stall each
 * other when they work in one page. */
void *amxkem_take(struct job *job, size_t bytes);
void *amxkem_take_public(struct job *job, size_t bytes); /* not wiped */

static inline uint16_t *take_values(struct job *job, size_t count) {
    return amxkem_take(job, count * sizeof(uint16_t));
}

bool amxkem_draw_random(uint8_t *out, size_t bytes);

#endif
