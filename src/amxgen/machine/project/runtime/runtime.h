/* Declares what the members of the C runtime share. Their callers may be built for macOS or for Linux. */
#pragma once
#include <stddef.h>
#include <stdint.h>

enum { PAGE_BYTES = 16384, NO_MEMORY = 12, INVALID = 22 };

/* Left undefined, so that a call is reported by its name. */
_Noreturn void abort(void);

extern int amxgen_errno;

void *memmove(void *to, const void *from, size_t count);
void *memset(void *to, int value, size_t count);
void *malloc(size_t size);
void *aligned_alloc(size_t alignment, size_t size);
void free(void *block);
