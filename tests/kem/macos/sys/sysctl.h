/* What system.c takes from macOS's headers and does not find in Linux's. */
#include <stddef.h>

int sysctlbyname(const char *name, void *old, size_t *old_size, void *replacement, size_t replacement_size);
void arc4random_buf(void *out, size_t bytes);
