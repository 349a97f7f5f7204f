/* For ThreadSanitizer: threads fight over more arenas than there are slots, and halfway the destructor runs. */
#include "system.c"

#include <assert.h>
#include <pthread.h>
#include <sched.h>

enum { THREADS = 8, HELD = IDLE_ARENAS / 4, ROUNDS = 60 };

static atomic_int rounds_begun; /* relaxed, so that it orders nothing that the slots should */

static void *fight(void *number) {
    uint8_t mark = (uint8_t)(uintptr_t)number, *held[HELD];
    for (int round = 0; round < ROUNDS; round++) {
        for (int i = 0; i < HELD; i++) *(held[i] = amxkem_borrow_arena()) = mark;
        sched_yield();
        if (atomic_fetch_add_explicit(&rounds_begun, 1, memory_order_relaxed) == THREADS * ROUNDS / 2) close_slots();
        for (int i = 0; i < HELD; i++) {
            assert(*held[i] == mark);
            amxkem_return_arena(held[i]);
        }
    }
    return NULL;
}

static void a_thread_gets_back_its_arena_though_an_earlier_slot_is_full(void) {
    uint8_t *other = amxkem_borrow_arena(), *own = amxkem_borrow_arena();
    amxkem_return_arena(other);
    amxkem_return_arena(own);
    assert(amxkem_borrow_arena() == own);
    amxkem_return_arena(own);
}

int main(void) {
    pthread_t threads[THREADS];
    a_thread_gets_back_its_arena_though_an_earlier_slot_is_full();
    for (uintptr_t i = 0; i < THREADS; i++)
        if (pthread_create(&threads[i], NULL, fight, (void *)i)) return 1;
    for (int i = 0; i < THREADS; i++) pthread_join(threads[i], NULL);
    for (int i = 0; i < IDLE_ARENAS; i++) assert(slots[i].arena == &closed);
    return 0;
}
