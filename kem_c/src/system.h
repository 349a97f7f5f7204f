/* Declares all that the library asks of the operating system. */
#ifndef AMXKEM_SYSTEM_H
#define AMXKEM_SYSTEM_H

#include <stdbool.h>

#include "amxkem.h"

/* Apple's page size. The largest operation, with the largest scratch that a kernel may ask for, takes 1.5 MiB. */
enum { PAGE_BYTES = 16384, ARENA_BYTES = 128 * PAGE_BYTES };

/* The most that are kept between operations. Any number may be in use. */
enum { IDLE_ARENAS = 32 };

struct chip {
    uint32_t family; /* macOS's hw.cpufamily; zero elsewhere */
    bool is_virtual;
};

struct settings {
    amxkem_path path;
    amxkem_random_source *random;
    void *random_context;
};

struct chip amxkem_chip(void);
struct settings *amxkem_thread_settings(void); /* zero at first */

/* ARENA_BYTES of whole pages, which are the caller's alone until it returns them. NULL if there are none. */
uint8_t *amxkem_borrow_arena(void);
void amxkem_return_arena(uint8_t *arena);

amxkem_random_source amxkem_system_random;

/* Turns the core's data-independent timing on or off, where it has that mode. Returns whether it was on. */
bool amxkem_set_independent_timing(bool on);

#endif
