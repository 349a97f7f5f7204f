/* Offers Apple's own matrix product as a baseline, for a kernel that computes a plain product. */
#ifndef HARNESS_ACCELERATE_H
#define HARNESS_ACCELERATE_H

#include "results.h"
#include "table.h"

/* Names the entry, and sets its verdict from a product whose exact result is known.
 * Returns NULL unless that was right. The function takes c, a and b, and serves until the next one is prepared.
 * It turns AMX on and off by itself, so AMX must be off here and whenever it is called. */
entry_point *prepare_accelerate(struct entry *entry, const struct specification *specification);

#endif
