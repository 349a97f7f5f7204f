/* Defines the four functions that a C compiler may call by itself, for code that runs without a C library. */
#include <stddef.h>

#define REPLACEABLE __attribute__((weak))

REPLACEABLE void *memmove(void *to, const void *from, size_t count) {
    unsigned char *target = to;
    const unsigned char *source = from;
    if (target < source)
        for (size_t i = 0; i < count; i++) target[i] = source[i];
    else
        while (count--) target[count] = source[count];
    return to;
}

REPLACEABLE void *memcpy(void *to, const void *from, size_t count) { return memmove(to, from, count); }

REPLACEABLE void *memset(void *to, int value, size_t count) {
    for (size_t i = 0; i < count; i++) ((unsigned char *)to)[i] = (unsigned char)value;
    return to;
}

REPLACEABLE int memcmp(const void *left, const void *right, size_t count) {
    const unsigned char *a = left, *b = right;
    for (size_t i = 0; i < count; i++)
        if (a[i] != b[i]) return a[i] - b[i];
    return 0;
}
