/* system.h for macOS and other POSIX systems. */
#define _DEFAULT_SOURCE
#define _DARWIN_C_SOURCE

#include "system.h"

#include <pthread.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

#if defined(__APPLE__) && defined(__aarch64__)
#include <sys/sysctl.h>

static struct chip chip;
static bool has_independent_timing;

static uint32_t system_value(const char *name) {
    uint32_t value = 0;
    size_t size = sizeof value;
    return sysctlbyname(name, &value, &size, NULL, 0) == 0 ? value : 0;
}

static void read_chip(void) {
    chip = (struct chip){system_value("hw.cpufamily"), system_value("kern.hv_vmm_present") != 0};
    has_independent_timing = system_value("hw.optional.arm.FEAT_DIT") != 0;
}

struct chip amxkem_chip(void) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, read_chip);
    return chip;
}

bool amxkem_set_independent_timing(bool on) {
    uint64_t before;
    amxkem_chip();
    if (!has_independent_timing) return false;
    __asm__ volatile("mrs %0, s3_3_c4_c2_5" : "=r"(before)); /* DIT, by a name that every assembler knows */
    __asm__ volatile("msr s3_3_c4_c2_5, %0\n\tisb" : : "r"((uint64_t)on << 24) : "memory");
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

static pthread_key_t arena_key;
static bool has_arena_key;

static void unmap_arena(void *arena) { munmap(arena, ARENA_BYTES); }

static void make_arena_key(void) { has_arena_key = pthread_key_create(&arena_key, unmap_arena) == 0; }

/* Kept between operations: fresh pages would cost more in faults than a whole Saber encapsulation. */
void amxkem_return_arena(uint8_t *arena) { (void)arena; }

uint8_t *amxkem_borrow_arena(void) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, make_arena_key);
    if (!has_arena_key) return NULL;

    void *arena = pthread_getspecific(arena_key);
    if (arena) return arena;
    arena = mmap(NULL, ARENA_BYTES, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANON, -1, 0);
    if (arena == MAP_FAILED) return NULL;
    if (pthread_setspecific(arena_key, arena) == 0) return arena;
    unmap_arena(arena);
    return NULL;
}
