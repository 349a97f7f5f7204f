/* Reports each finding on standard output as it comes, and all of them in the results file at the end. */
#ifndef HARNESS_RESULTS_H
#define HARNESS_RESULTS_H

#include "conformance.h"
#include "timing.h"

enum { COLUMNS = 5 };
enum verdict { RIGHT, RAN, WRONG, CRASHED, NOT_VALID, UNCHECKED };
enum equivalence { NOT_TESTED, EQUIVALENT, LEAK, INCONCLUSIVE };

/* `low` and `high` bound the time on random inputs less that on zeros. */
struct constant_time {
    enum equivalence verdict;
    size_t pairs;
    double low, high;
};

/* A kernel for one SoC, a KEM on one path, or a microbenchmark. */
struct entry {
    const char *name, *target, *digest;
    enum verdict verdict;
    char detail[200];
    bool shows_detail; /* even if it is right */
    struct timing timings[COLUMNS];
    struct constant_time constant_time;
};

void set_verdict(struct entry *entry, enum verdict verdict, const char *format, ...)
    __attribute__((format(printf, 3, 4)));

/* Gives up now if the file could not be written later. */
void check_results_path(const char *path);

void start_results(const struct machine *machine, bool asked_for_performance_cores, bool dit,
                   const struct conformance *conformance);

/* `columns` names each of an entry's timings, and must outlive the section. */
void start_section(const char *name, const char *const columns[COLUMNS]);
void add_entry(const struct entry *entry);

/* Writes the file whole, and returns the exit status. */
int finish_results(const char *path);

#endif
