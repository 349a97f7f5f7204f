/* Sorts integers in constant time. */
#ifndef AMXKEM_SORT_H
#define AMXKEM_SORT_H

#include <stddef.h>

#include "lanes.h"

/* Puts the 4·count integers in ascending order. If `count` is odd, one more vector is overwritten. */
void amxkem_sort(i32x4 *vectors, size_t count);

#endif
