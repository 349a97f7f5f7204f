/* Declares the tables of what is built in: each kernel's code, and the test vectors from its specification. */
#ifndef HARNESS_TABLE_H
#define HARNESS_TABLE_H

#include "support.h"

enum { ARGUMENTS = 8, TRIALS = 3 };
enum role { INPUT = 1, OUTPUT = 2, INOUT = INPUT | OUTPUT };

/* A kernel takes up to this many pointers, and in every ABI here a function ignores arguments past its own. */
typedef void entry_point(void *, void *, void *, void *, void *, void *, void *, void *);

struct limits {
    bool declared;
    int64_t low, high; /* both included */
};

/* What a buffer's elements lie within on entry and on return. With a modulus, a congruent result is right. */
struct contract {
    bool is_signed;
    struct limits given, result;
    int64_t modulus;
};

struct buffer {
    enum role role;
    unsigned width, bits; /* the bytes of an element, and how many of its low bits count */
    size_t elements;
    struct contract contract;
    unsigned fraction_bits; /* 0 for integers */
};

/* The shape of c = a·b, for a kernel of floats that takes those three and computes just that. Otherwise all zeros. */
struct product {
    int rows, depth, columns;
};

struct specification {
    const char *name;
    entry_point *portable; /* or NULL */
    uint64_t digests[TRIALS];
    struct buffer buffers[ARGUMENTS]; /* ends with one that has no role */
    struct product product;
};

/* The .S of an emulated build is NULL. */
struct kernel {
    const char *name, *soc, *digest;
    size_t scratch_bytes;
    unsigned valid_on;
    struct {
        entry_point *raw, *set_clr;
    } assembly, c;
};

/* Each ends with one that has no name. */
extern const struct specification SPECIFICATIONS[];
extern const struct kernel KERNELS[];

#endif
