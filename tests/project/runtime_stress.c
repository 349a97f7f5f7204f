/* For the sanitizers: drives the C runtime's allocator and copy functions against plain models of them. */
#include <stdint.h>

#define HEAP_BYTES (1u << 22)
#define memcpy own_memcpy
#define memmove own_memmove
#define memset own_memset
#define memchr own_memchr
#define memcmp own_memcmp
#define bcmp own_bcmp
#define bcopy own_bcopy
#define bzero own_bzero
#define explicit_bzero own_explicit_bzero
#define strlen own_strlen
#define strcmp own_strcmp
#define strncmp own_strncmp
#define strcpy own_strcpy
#define malloc own_malloc
#define calloc own_calloc
#define realloc own_realloc
#define valloc own_valloc
#define free own_free
#define aligned_alloc own_aligned_alloc
#define posix_memalign own_posix_memalign
#define mmap own_mmap
#define munmap own_munmap
#define __asm__(name)
#include "heap.c"
#include "memory.c"

#define CHECK(condition) ((condition) ? (void)0 : abort())

_Alignas(PAGE_BYTES) unsigned char amxgen_heap[HEAP_BYTES];
int amxgen_errno;
void *map_file(void) { abort(); }

static size_t below(size_t limit) {
    static uint64_t state = 1;
    state = state * 6364136223846793005u + 1442695040888963407u;
    return (state >> 33) % limit;
}

static void copies(void) {
    byte actual[160], expected[160], before[160];
    for (size_t i = 0; i < 160; i++) actual[i] = expected[i] = before[i] = (byte)below(256);
    const size_t count = below(81), to = below(161 - count), from = below(161 - count), kind = below(3);
    for (size_t i = 0; i < count; i++) expected[to + i] = kind == 0 ? before[from + i] : kind == 1 ? 7 : before[i % 8];
    if (kind == 0) memmove(actual + to, actual + from, count);
    if (kind == 1) memset(actual + to, 0x107, count);
    if (kind == 2) memset_pattern8(actual + to, before, count);
    for (size_t i = 0; i < 160; i++) CHECK(actual[i] == expected[i]);
}

static struct held {
    byte *at;
    size_t size;
    int mapped;
} held[64];

static void expect(const byte *at, size_t size, size_t value) {
    for (size_t i = 0; i < size; i++) CHECK(at[i] == value);
}

static void drop(size_t slot) {
    const struct held one = held[slot];
    expect(one.at, one.size, slot + 1);
    if (one.mapped && one.size > PAGE_BYTES && below(2)) CHECK(!munmap(one.at + PAGE_BYTES, one.size - PAGE_BYTES));
    if (one.mapped) CHECK(!munmap(one.at, 1) && !munmap(one.at, one.size));
    if (!one.mapped) free(one.at);
    held[slot] = (struct held){0};
}

static void allocations(void) {
    const size_t slot = below(64), size = 1 + below(below(4) ? 1200 : 40000), kind = below(5);
    size_t alignment = size > 1008 ? 512 : 16;
    byte *at;
    if (kind == 0 && !held[slot].mapped) {
        at = realloc(held[slot].at, size), alignment = 16;
        expect(at, size < held[slot].size ? size : held[slot].size, slot + 1);
    } else {
        drop(slot);
        if (kind == 1)
            expect(at = calloc(size, 1), size, 0);
        else if (kind == 2)
            expect(at = mmap(0, size, 3, MACOS_ANONYMOUS, -1, 0), size, 0), alignment = PAGE_BYTES;
        else
            at = kind == 3 ? aligned_alloc(alignment = (size_t)1 << below(16), size) : malloc(size);
    }
    CHECK(at && (uintptr_t)at % alignment == 0);
    held[slot] = (struct held){memset(at, (int)slot + 1, size), size, kind == 2};
}

int main(void) {
    for (int i = 0; i < 5000; i++) copies(), allocations();
    for (size_t slot = 0; slot < 64; slot++) drop(slot);
    CHECK(block_count == 0);
    void *block;
    CHECK(!malloc(SIZE_MAX) && !calloc(SIZE_MAX / 2, 4) && amxgen_errno == NO_MEMORY);
    CHECK(posix_memalign(&block, 24, 1) == INVALID && munmap(amxgen_heap + 1, 1) == -1);
    CHECK(mmap(0, SIZE_MAX, 3, LINUX_ANONYMOUS, -1, 0) == (void *)-1);
    CHECK((block = malloc(HEAP_BYTES)) && !malloc(1));
    free(block);
    return 0;
}
