/* Defines C++'s new and delete, by their mangled names. Nothing is thrown: running out of memory aborts. */
#include "runtime.h"

static void *or_abort(void *block) {
    if (!block) abort();
    return block;
}

/* Each comes for an object and for an array. Arguments that are not needed are left undeclared. */
#define NEW(suffix, parameters, block)              \
    void *_Znwm##suffix parameters { return block; } \
    void *_Znam##suffix parameters { return block; }
#define DELETE(suffix)                                \
    void _ZdlPv##suffix(void *block) { free(block); } \
    void _ZdaPv##suffix(void *block) { free(block); }

NEW(, (size_t size), or_abort(malloc(size)))
NEW(RKSt9nothrow_t, (size_t size), malloc(size))
NEW(St11align_val_t, (size_t size, size_t alignment), or_abort(aligned_alloc(alignment, size)))
NEW(St11align_val_tRKSt9nothrow_t, (size_t size, size_t alignment), aligned_alloc(alignment, size))
DELETE()
DELETE(m)
DELETE(RKSt9nothrow_t)
DELETE(St11align_val_t)
DELETE(mSt11align_val_t)

const char _ZSt7nothrow = 0;
