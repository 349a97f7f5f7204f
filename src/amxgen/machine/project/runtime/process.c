/* Stands in for what a process asks of its system, assuming that it has one thread and never exits. */
#include "runtime.h"

int amxgen_errno;
int *__error(void) { return &amxgen_errno; }
int *__errno_location(void) { return &amxgen_errno; }

const char __dso_handle = 0;
const uintptr_t __stack_chk_guard = 0x5AFE57AC6A2D0000;

/* Whatever their arguments, these have nothing to do here. */
#define SUCCEEDS(name) \
    int name(void) { return 0; }
SUCCEEDS(atexit)
SUCCEEDS(__cxa_atexit)
SUCCEEDS(__cxa_thread_atexit)
SUCCEEDS(_tlv_atexit)
SUCCEEDS(__cxa_guard_abort)
SUCCEEDS(mprotect)
SUCCEEDS(madvise)
SUCCEEDS(mlock)
SUCCEEDS(munlock)
SUCCEEDS(pthread_mutex_init)
SUCCEEDS(pthread_mutex_destroy)
SUCCEEDS(pthread_mutex_lock)
SUCCEEDS(pthread_mutex_unlock)
SUCCEEDS(_ZNSt3__15mutex4lockEv)
SUCCEEDS(_ZNSt3__15mutex6unlockEv)
SUCCEEDS(_ZNSt3__15mutexD1Ev)

int __cxa_guard_acquire(const char *done) { return !*done; }
void __cxa_guard_release(char *done) { *done = 1; }

int pthread_once(int *state, void (*initialise)(void)) {
    enum { DONE = 2 }; /* it starts as 0 on Linux, and as a signature on macOS */
    if (*state != DONE) {
        *state = DONE;
        initialise();
    }
    return 0;
}

/* Left undefined, so that a call is reported in these words. */
long other_setting(void) __asm__("_sysconf for anything but the page size");

int getpagesize(void) { return PAGE_BYTES; }

long sysconf(int name) {
    enum { MACOS_PAGE_SIZE = 29, LINUX_PAGE_SIZE = 30 };
    return name == MACOS_PAGE_SIZE || name == LINUX_PAGE_SIZE ? PAGE_BYTES : other_setting();
}

/* Their callers expect every other register to be kept. A thread's variable lies where its first value was put,
 * which the third word of its descriptor points to. */
__attribute__((naked)) void _tlv_bootstrap(void) { __asm__("ldr x0, [x0, #16]\nret"); }
__attribute__((naked)) void __chkstk_darwin(void) { __asm__("ret"); }
