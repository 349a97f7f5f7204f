/* Copies, fills and compares memory and strings. Data moves only by plain loads and stores. */
#include "runtime.h"

typedef unsigned char byte;
typedef byte chunk __attribute__((vector_size(16), aligned(1), may_alias));

/* Inlined, so that each function stands alone: the user's own memmove may well call memcpy. */
#define SHARED static inline __attribute__((always_inline))

SHARED void *move(void *to, const void *from, size_t count) {
    byte *target = to;
    const byte *source = from;
    if ((uintptr_t)to - (uintptr_t)from >= count) {
        for (; count >= 16; count -= 16, target += 16, source += 16) *(chunk *)target = *(const chunk *)source;
        while (count--) *target++ = *source++;
    } else {
        for (; count >= 16; count -= 16) *(chunk *)(target + count - 16) = *(const chunk *)(source + count - 16);
        while (count--) target[count] = source[count];
    }
    return to;
}

SHARED void *fill(void *to, int value, size_t count) {
    byte *target = to;
    const chunk values = (chunk){0} + (byte)value;
    for (; count >= 16; count -= 16, target += 16) *(chunk *)target = values;
    while (count--) *target++ = (byte)value;
    return to;
}

SHARED void repeat(byte *to, const void *pattern, size_t period, size_t count) {
    for (; count >= period; count -= period, to += period) __builtin_memcpy(to, pattern, period);
    for (size_t i = 0; i < count; i++) to[i] = ((const byte *)pattern)[i];
}

SHARED size_t length(const char *text) {
    size_t count = 0;
    while (text[count]) count++;
    return count;
}

SHARED size_t checked(size_t count, size_t room) {
    if (count > room) abort();
    return count;
}

SHARED int compare(const byte *left, const byte *right, size_t count, int strings) {
    for (size_t i = 0; i < count; i++)
        if (left[i] != right[i] || (strings && !left[i])) return left[i] - right[i];
    return 0;
}

void *memcpy(void *to, const void *from, size_t count) { return move(to, from, count); }
void *memmove(void *to, const void *from, size_t count) { return move(to, from, count); }
void bcopy(const void *from, void *to, size_t count) { move(to, from, count); }
void *memset(void *to, int value, size_t count) { return fill(to, value, count); }
void bzero(void *to, size_t count) { fill(to, 0, count); }
void explicit_bzero(void *to, size_t count) { fill(to, 0, count); }
void memset_pattern4(void *to, const void *pattern, size_t count) { repeat(to, pattern, 4, count); }
void memset_pattern8(void *to, const void *pattern, size_t count) { repeat(to, pattern, 8, count); }
void memset_pattern16(void *to, const void *pattern, size_t count) { repeat(to, pattern, 16, count); }

int memset_s(void *to, size_t room, int value, size_t count) {
    enum { TOO_BIG = 7, OVERFLOWS = 84 };
    if (!to) return INVALID;
    if (room > SIZE_MAX / 2) return TOO_BIG;
    fill(to, value, count < room ? count : room);
    return count > SIZE_MAX / 2 ? TOO_BIG : count > room ? OVERFLOWS : 0;
}

void *memchr(const void *from, int value, size_t count) {
    for (const byte *at = from; count--; at++)
        if (*at == (byte)value) return (void *)at;
    return NULL;
}

int memcmp(const void *left, const void *right, size_t count) { return compare(left, right, count, 0); }
int bcmp(const void *left, const void *right, size_t count) { return compare(left, right, count, 0); }
int strncmp(const char *a, const char *b, size_t count) { return compare((const byte *)a, (const byte *)b, count, 1); }
int strcmp(const char *a, const char *b) { return compare((const byte *)a, (const byte *)b, SIZE_MAX, 1); }
size_t strlen(const char *text) { return length(text); }
char *strcpy(char *to, const char *from) { return move(to, from, length(from) + 1); }

void *__memcpy_chk(void *to, const void *from, size_t n, size_t room) { return move(to, from, checked(n, room)); }
void *__memmove_chk(void *to, const void *from, size_t n, size_t room) { return move(to, from, checked(n, room)); }
void *__memset_chk(void *to, int value, size_t n, size_t room) { return fill(to, value, checked(n, room)); }
char *__strcpy_chk(char *to, const char *from, size_t room) { return move(to, from, checked(length(from) + 1, room)); }
