/* Declares the parts of a run. Each of the run_ functions adds one section to the results. */
#ifndef HARNESS_PARTS_H
#define HARNESS_PARTS_H

#include "arrays.h"
#include "results.h"

struct options {
    const char *out;
    const char *kem; /* "all", "none" or a parameter set */
    char **names;    /* of kernels; with none, all of them */
    int name_count;
    int generation;
    bool constant_time;
    double seconds; /* for the constant-time experiment on each kernel */
};

void run_kernels(const struct options *options);
void run_kems(const struct options *options);
void run_microbenchmarks(const struct options *options);

/* Sets the entry's verdict from every entry point that the kernel has, on every trial. */
void verify(struct entry *entry, const struct kernel *kernel, const struct specification *specification);

/* The callee's arrays hold random inputs. */
struct constant_time test_constant_time(const struct callee *callee, double seconds);

#endif
