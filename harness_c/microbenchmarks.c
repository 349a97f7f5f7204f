/* Times each microbenchmark that this chip can run. */
#include "microbenchmarks.h"

#include <stdlib.h>

#include "chip.h"
#include "parts.h"

static const char *const COLUMN_NAMES[COLUMNS] = {"call"};
static const double SECONDS_FOR_ALL = 5;
static uint8_t *memory;

static struct span sample(const void *context, uint64_t warm_up, uint64_t calls) {
    const struct microbenchmark *benchmark = context;
    chip_on();
    if (warm_up) benchmark->run(memory, warm_up);
    struct moment start = now();
    benchmark->run(memory, calls);
    struct span span = since(start);
    chip_off();
    return span;
}

static void try_out(void *benchmark) { sample(benchmark, 0, 2); }

void run_microbenchmarks(const struct options *options) {
    struct entry *entries = allocate(MICROBENCHMARK_COUNT * sizeof *entries);
    struct subject *subjects = allocate(MICROBENCHMARK_COUNT * sizeof *subjects);
    size_t count = 0;
    memory = allocate(MICROBENCHMARK_MEMORY_BYTES);
    for (size_t i = 0; i < MICROBENCHMARK_COUNT; i++) {
        struct microbenchmark benchmark = MICROBENCHMARKS[i];
        entries[i] = (struct entry){.name = benchmark.name, .digest = benchmark.digest, .verdict = RAN};
        const char *fate;
        if (!is_valid_on(benchmark.valid_on, options->generation))
            set_verdict(&entries[i], NOT_VALID, "not run, since it is not valid on an M%d", options->generation);
        else if ((fate = in_child(try_out, &benchmark, sizeof benchmark)))
            set_verdict(&entries[i], CRASHED, "%s", fate);
        else
            subjects[count++] = (struct subject){sample, &MICROBENCHMARKS[i], &entries[i].timings[0]};
    }
    time_together(subjects, count, SECONDS_FOR_ALL);
    start_section("microbenchmarks", COLUMN_NAMES);
    for (size_t i = 0; i < MICROBENCHMARK_COUNT; i++) add_entry(&entries[i]);
    free(memory);
    free(subjects);
    free(entries);
}
