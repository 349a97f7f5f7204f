/* Calls Apple's Accelerate framework. It is loaded at run time, so that the harness builds without Apple's SDK.
 * The constants and structures are those of vecLib's cblas.h, bnns_constants.h and bnns_structures.h. */
#include "accelerate.h"

#include <stdlib.h>
#include <string.h>
#include <sys/types.h>

#include "arrays.h"
#include "chip.h"

enum { ROW_MAJOR = 101, AS_GIVEN = 111, BNNS_ROW_MAJOR_MATRIX = 0x20000, BNNS_F16 = 0x10010 };
enum { C, A, B };

/* BNNSNDArrayDescriptor. A row-major matrix gives its columns first. */
struct bnns_array {
    uint32_t flags, layout;
    size_t size[8], stride[8];
    void *data;
    uint32_t data_type;
    void *table_data;
    uint32_t table_data_type;
    float data_scale, data_bias;
};

/* BNNSFilterParameters */
struct bnns_settings {
    uint32_t flags;
    size_t threads;
    void *allocator, *deallocator;
};

typedef const struct bnns_array *matrix;
typedef void sgemm(int, int, int, int, int, int, float, const void *, int, const void *, int, float, void *, int);
typedef void dgemm(int, int, int, int, int, int, double, const void *, int, const void *, int, double, void *, int);
typedef int bnns_product(bool, bool, float, matrix a, matrix b, matrix c, void *space, const struct bnns_settings *);
typedef ssize_t bnns_workspace_size(bool, bool, float, matrix a, matrix b, matrix c, const struct bnns_settings *);

/* The clock counts one thread's cycles, so work on other threads would come free. */
static const struct bnns_settings ONE_THREAD = {.threads = 1};

static struct {
    any_function *function;
    struct product shape;
    unsigned width;
    struct bnns_array matrices[3];
    void *workspace;
    bool refused;
} current;

static void multiply(void *c, void *a, void *b) {
    int m = current.shape.rows, k = current.shape.depth, n = current.shape.columns;
    struct bnns_array *matrices = current.matrices;
    if (current.width == 4) {
        ((sgemm *)current.function)(ROW_MAJOR, AS_GIVEN, AS_GIVEN, m, n, k, 1, a, k, b, n, 0, c, n);
    } else if (current.width == 8) {
        ((dgemm *)current.function)(ROW_MAJOR, AS_GIVEN, AS_GIVEN, m, n, k, 1, a, k, b, n, 0, c, n);
    } else {
        matrices[C].data = c, matrices[A].data = a, matrices[B].data = b;
        if (((bnns_product *)current.function)(false, false, 1, &matrices[A], &matrices[B], &matrices[C],
                                               current.workspace, &ONE_THREAD))
            current.refused = true;
    }
}

static struct bnns_array f16_matrix(int rows, int columns) {
    return (struct bnns_array){.layout = BNNS_ROW_MAJOR_MATRIX,
                               .size = {(size_t)columns, (size_t)rows},
                               .stride = {1, (size_t)columns},
                               .data_type = BNNS_F16,
                               .data_scale = 1};
}

struct check {
    const struct specification *specification;
    ssize_t workspace_bytes;
    bool refused, wrong;
};

/* From -2 to 2. Sums of their products are exact in any order and in any format, so only one result is right. */
static int small_number(size_t buffer, size_t index) { return (int)(mix(buffer << 32 | index) % 5) - 2; }

static bool is_exact_product(const uint8_t *c, struct float_format format) {
    size_t depth = (size_t)current.shape.depth, columns = (size_t)current.shape.columns;
    for (size_t i = 0; i < (size_t)current.shape.rows * columns; i++) {
        int sum = 0;
        for (size_t k = 0; k < depth; k++)
            sum += small_number(A, i / columns * depth + k) * small_number(B, k * columns + i % columns);
        uint64_t bits = 0, minus_zero = UINT64_C(1) << (8 * format.width - 1);
        memcpy(&bits, c + i * format.width, format.width);
        if ((bits == minus_zero ? 0 : bits) != whole_float(format, sum)) return false;
    }
    return true;
}

/* BNNS would otherwise allocate its workspace in every call. */
static void size_workspace(struct check *check, const struct arrays *arrays) {
    bnns_workspace_size *size = (bnns_workspace_size *)system_accelerate("BNNSMatMulWorkspaceSize");
    struct bnns_array *matrices = current.matrices;
    for (size_t b = C; b <= B; b++) matrices[b].data = arrays->base + arrays->offsets[b];
    if (size) check->workspace_bytes = size(false, false, 1, &matrices[A], &matrices[B], &matrices[C], &ONE_THREAD);
    if (check->workspace_bytes > 0) current.workspace = allocate((size_t)check->workspace_bytes);
}

static void check_product(void *state) {
    struct check *check = state;
    const struct buffer *buffers = check->specification->buffers;
    struct float_format format = format_of(buffers[C]);
    struct arrays arrays = arrays_for_trial(check->specification, 0, RANDOM);
    for (size_t b = A; b <= B; b++)
        for (size_t i = 0; i < buffers[b].elements; i++) {
            uint64_t bits = whole_float(format, small_number(b, i));
            memcpy(arrays.base + arrays.offsets[b] + i * format.width, &bits, format.width);
        }
    if (format.width == 2) size_workspace(check, &arrays);
    multiply(arrays.base + arrays.offsets[C], arrays.base + arrays.offsets[A], arrays.base + arrays.offsets[B]);
    chip_on(); /* faults if AMX was left on, as it would later in the run */
    chip_off();
    check->refused = current.refused;
    check->wrong = !is_exact_product(arrays.base + arrays.offsets[C], format);
}

entry_point *prepare_accelerate(struct entry *entry, const struct specification *specification) {
    struct product shape = specification->product;
    unsigned width = specification->buffers[C].width;
    const char *name = width == 2 ? "BNNSMatMul" : width == 4 ? "cblas_sgemm" : "cblas_dgemm";
    *entry = (struct entry){.name = specification->name, .target = width == 2 ? "accelerate-bnns" : "accelerate-blas"};
    free(current.workspace);
    current.workspace = NULL;
    current.function = system_accelerate(name);
    current.shape = shape;
    current.width = width;
    current.matrices[C] = f16_matrix(shape.rows, shape.columns);
    current.matrices[A] = f16_matrix(shape.rows, shape.depth);
    current.matrices[B] = f16_matrix(shape.depth, shape.columns);
    if (!current.function) {
        set_verdict(entry, UNCHECKED, "not run, since this system has no %s", name);
        return NULL;
    }

    struct check check = {.specification = specification};
    const char *fate = in_child(check_product, &check, sizeof check);
    if (fate) set_verdict(entry, CRASHED, "%s from %s", fate, name);
    else if (check.refused) set_verdict(entry, UNCHECKED, "not run, since %s refused this product", name);
    else if (check.wrong) set_verdict(entry, WRONG, "a wrong result from %s", name);
    else set_verdict(entry, RIGHT, "%s on one thread, with its call's overhead and its own set and clr", name);
    if (entry->verdict != RIGHT) return NULL;
    if (check.workspace_bytes > 0) current.workspace = allocate((size_t)check.workspace_bytes);
    entry->shows_detail = true;
    return (entry_point *)(any_function *)multiply;
}
