/* Stand-ins for the calls by which system.c learns about the chip. An answer of −1 makes its call fail. */
#include <stdint.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/sysctl.h>

static const char NAMES[3][32] = {"hw.cpufamily", "kern.hv_vmm_present", "hw.optional.arm.FEAT_DIT"};
static int32_t answers[3];

void answer(int32_t family, int32_t is_virtual, int32_t has_dit) {
    answers[0] = family, answers[1] = is_virtual, answers[2] = has_dit;
}

int sysctlbyname(const char *name, void *old, size_t *old_size, void *replacement, size_t replacement_size) {
    for (int i = 0; i < 3; i++) {
        int same = 0;
        while (name[same] && name[same] == NAMES[i][same]) same++;
        if (name[same] || NAMES[i][same] || answers[i] == -1 || *old_size < 4 || replacement || replacement_size)
            continue;
        memcpy(old, &answers[i], *old_size = 4);
        return 0;
    }
    return -1;
}

/* Never called, but the linker always keeps the library's destructor. */
int munmap(void *start, size_t bytes) {
    (void)start, (void)bytes;
    __builtin_trap();
}
