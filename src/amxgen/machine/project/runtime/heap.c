/* Allocates memory, for malloc and for mmap alike.
 *
 * Each request gets the lowest gap that fits it, and the only record is the sorted list of live blocks. So a function
 * that frees what it allocates leaves the record as it found it, and gets the same addresses on its next call.
 */
#include "runtime.h"

enum { MOST_BLOCKS = 16384, LARGEST_TINY = 1008, TINY_UNIT = 16, SMALL_UNIT = 512 };
enum { FIXED = 0x10, LINUX_ANONYMOUS = 0x20, MACOS_ANONYMOUS = 0x1000 };

extern unsigned char amxgen_heap[];

/* Left undefined, so that a call is reported in these words. */
void *map_file(void) __asm__("_mmap of a file or at a fixed address");

static struct block {
    uint32_t start, end;
} blocks[MOST_BLOCKS];
static size_t block_count;
static size_t touched; /* beyond this offset the heap is still zero */

static size_t round_up(size_t value, size_t unit) { return (value + unit - 1) & -unit; }
static size_t offset_of(const void *address) { return (uintptr_t)address - (uintptr_t)amxgen_heap; }
static int is_power_of_two(size_t value) { return value && !(value & (value - 1)); }

static void *refuse(int cause) {
    amxgen_errno = cause;
    return NULL;
}

static void *allocate(size_t size, size_t alignment, int zeroed) {
    if (size > HEAP_BYTES || alignment > HEAP_BYTES || block_count == MOST_BLOCKS) return refuse(NO_MEMORY);
    const size_t unit = size > LARGEST_TINY ? SMALL_UNIT : TINY_UNIT, base = (uintptr_t)amxgen_heap;
    if (alignment < unit) alignment = unit;
    size = round_up(size ? size : 1, unit);
    size_t index = 0, start = round_up(base, alignment) - base;
    for (; index < block_count && start + size > blocks[index].start; index++)
        start = round_up(base + blocks[index].end, alignment) - base;
    const size_t end = start + size;
    if (end > HEAP_BYTES) return refuse(NO_MEMORY);
    for (size_t i = block_count++; i > index; i--) blocks[i] = blocks[i - 1];
    blocks[index] = (struct block){(uint32_t)start, (uint32_t)end};
    if (zeroed && start < touched) memset(amxgen_heap + start, 0, (end < touched ? end : touched) - start);
    if (end > touched) touched = end;
    return amxgen_heap + start;
}

/* The index of the first block that ends after the offset. */
static size_t search(size_t offset) {
    size_t low = 0, high = block_count;
    while (low < high) {
        const size_t middle = (low + high) / 2;
        if (blocks[middle].end > offset)
            high = middle;
        else
            low = middle + 1;
    }
    return low;
}

static size_t index_of(const void *block) {
    const size_t index = search(offset_of(block));
    if (index == block_count || blocks[index].start != offset_of(block)) abort();
    return index;
}

static void release(size_t index) {
    for (block_count--; index < block_count; index++) blocks[index] = blocks[index + 1];
    blocks[block_count] = (struct block){0, 0};
}

void *malloc(size_t size) { return allocate(size, 1, 0); }
void *valloc(size_t size) { return allocate(size, PAGE_BYTES, 0); }

void *calloc(size_t count, size_t size) {
    return __builtin_mul_overflow(count, size, &size) ? refuse(NO_MEMORY) : allocate(size, 1, 1);
}

void *aligned_alloc(size_t alignment, size_t size) {
    return is_power_of_two(alignment) ? allocate(size, alignment, 0) : refuse(INVALID);
}

int posix_memalign(void **result, size_t alignment, size_t size) {
    if (!is_power_of_two(alignment) || alignment < sizeof(void *)) return INVALID;
    void *block = allocate(size, alignment, 0);
    if (block) *result = block;
    return block ? 0 : NO_MEMORY;
}

void free(void *block) {
    if (block) release(index_of(block));
}

void *realloc(void *block, size_t size) {
    if (!block) return allocate(size, 1, 0);
    const struct block old = blocks[index_of(block)];
    if (size <= old.end - old.start) return block;
    void *larger = allocate(size, 1, 0);
    if (larger) {
        memmove(larger, block, old.end - old.start);
        release(index_of(block));
    }
    return larger;
}

void *mmap(void *hint, size_t size, int rights, int flags, int file, int64_t offset) {
    (void)hint, (void)rights, (void)file, (void)offset;
    if (!(flags & (MACOS_ANONYMOUS | LINUX_ANONYMOUS)) || flags & FIXED) return map_file();
    const size_t whole = size > HEAP_BYTES ? size : round_up(size, PAGE_BYTES);
    void *pages = size ? allocate(whole, PAGE_BYTES, 1) : refuse(INVALID);
    return pages ? pages : (void *)-1;
}

/* Pages in the middle of a mapping stay taken until those on one side of them go. */
int munmap(void *pages, size_t size) {
    const size_t start = offset_of(pages), end = start + round_up(size, PAGE_BYTES);
    if (start % PAGE_BYTES || end <= start) return refuse(INVALID), -1;
    for (size_t index = search(start); index < block_count && blocks[index].start < end;) {
        struct block *block = &blocks[index];
        if (start <= block->start && block->end <= end) {
            release(index);
            continue;
        }
        if (start <= block->start)
            block->start = (uint32_t)end;
        else if (block->end <= end)
            block->end = (uint32_t)start;
        index++;
    }
    return 0;
}
