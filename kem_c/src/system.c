/* Implements system.h for macOS and other POSIX systems. */
#define _DEFAULT_SOURCE
#define _DARWIN_C_SOURCE

#include "system.h"

#include <stdatomic.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

#if defined(__APPLE__) && defined(__aarch64__)
#include <TargetConditionals.h>
#include <sys/sysctl.h>

enum { ASKED = 1, IS_VIRTUAL = 2, HAS_DIT = 4, FAMILY_SHIFT = 32 };

static uint32_t system_value(const char *name, uint32_t if_absent) {
    uint32_t value = 0;
    size_t size = sizeof value;
    return sysctlbyname(name, &value, &size, NULL, 0) == 0 ? value : if_absent;
}

/* Threads that race here all store the same word. A lock could be left held in the child of a fork. */
static uint64_t chip_facts(void) {
    static _Atomic uint64_t known;
    uint64_t facts = atomic_load_explicit(&known, memory_order_relaxed);
    if (facts) return facts;
    facts = ASKED | (uint64_t)system_value("hw.cpufamily", 0) << FAMILY_SHIFT;
    if (system_value("kern.hv_vmm_present", 0)) facts |= IS_VIRTUAL;
    /* The key came with macOS 13, but every Mac's core has DIT, also under a guest. An old iPhone's does not. */
    if (system_value("hw.optional.arm.FEAT_DIT", TARGET_OS_OSX)) facts |= HAS_DIT;
    atomic_store_explicit(&known, facts, memory_order_relaxed);
    return facts;
}

struct chip amxkem_chip(void) {
    uint64_t facts = chip_facts();
    return (struct chip){(uint32_t)(facts >> FAMILY_SHIFT), (facts & IS_VIRTUAL) != 0};
}

bool amxkem_set_independent_timing(bool on) {
    uint64_t before;
    if (!(chip_facts() & HAS_DIT)) return false;
    __asm__ volatile("mrs %0, s3_3_c4_c2_5" : "=r"(before)); /* DIT, by a name that every assembler knows */
    /* The barrier keeps later instructions from running ahead in the old mode. Unlike `sb`, every core has it. */
    __asm__ volatile("msr s3_3_c4_c2_5, %0\n\tdsb nsh\n\tisb" : : "r"((uint64_t)on << 24) : "memory");
    return before != 0;
}

#else

struct chip amxkem_chip(void) { return (struct chip){0, false}; }

bool amxkem_set_independent_timing(bool on) {
    (void)on;
    return false;
}

#endif

int amxkem_system_random(void *context, uint8_t *out, size_t bytes) {
    (void)context;
#ifdef __APPLE__
    arc4random_buf(out, bytes);
#else
    for (size_t done = 0; done < bytes; done += 256)
        if (getentropy(out + done, bytes - done < 256 ? bytes - done : 256) != 0) return -1;
#endif
    return 0;
}

struct settings *amxkem_thread_settings(void) {
    static _Thread_local struct settings settings;
    return &settings;
}

enum { CACHE_LINE_BYTES = 128 };

/* Arenas wait here between operations: fresh pages would cost more in faults than a whole Saber encapsulation.
 * No thread owns one, so nothing runs when a thread ends, which may be after this code has been unloaded. */
static struct {
    _Alignas(CACHE_LINE_BYTES) _Atomic(uint8_t *) arena; /* or NULL, or &closed */
} slots[IDLE_ARENAS];
static uint8_t closed;

/* A thread looks here first, so that it tends to get back the arena that is in its core's cache. */
static _Thread_local size_t last_slot;

static bool replace_in_slot(size_t slot, uint8_t *expected, uint8_t *replacement) {
    if (!atomic_compare_exchange_strong(&slots[slot].arena, &expected, replacement)) return false;
    last_slot = slot;
    return true;
}

uint8_t *amxkem_borrow_arena(void) {
    for (size_t i = 0; i < IDLE_ARENAS; i++) {
        size_t slot = (last_slot + i) % IDLE_ARENAS;
        uint8_t *idle = atomic_load_explicit(&slots[slot].arena, memory_order_relaxed);
        if (idle && idle != &closed && replace_in_slot(slot, idle, NULL)) return idle;
    }
    void *fresh = mmap(NULL, ARENA_BYTES, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANON, -1, 0);
    return fresh == MAP_FAILED ? NULL : fresh;
}

void amxkem_return_arena(uint8_t *arena) {
    for (size_t i = 0; i < IDLE_ARENAS; i++)
        if (replace_in_slot((last_slot + i) % IDLE_ARENAS, NULL, arena)) return;
    munmap(arena, ARENA_BYTES);
}

/* At unloading or exit. An operation that is under way, or starts later, finds no slot and unmaps its own arena. */
static __attribute__((destructor)) void close_slots(void) {
    for (size_t slot = 0; slot < IDLE_ARENAS; slot++) {
        uint8_t *idle = atomic_exchange(&slots[slot].arena, &closed);
        if (idle && idle != &closed) munmap(idle, ARENA_BYTES);
    }
}
