/* Declares short loops of AMX instructions, from whose times `amxgen calibrate` fits a timing model. */
#ifndef HARNESS_MICROBENCHMARKS_H
#define HARNESS_MICROBENCHMARKS_H

#include "support.h"

enum { MICROBENCHMARK_MEMORY_BYTES = 32768 };

struct microbenchmark {
    const char *name, *digest;
    unsigned valid_on;
    void (*run)(uint8_t *memory, uint64_t calls); /* with AMX on, and at least one call */
};

extern const struct microbenchmark MICROBENCHMARKS[];
extern const size_t MICROBENCHMARK_COUNT;

#endif
