/* Stands in for the macOS header, and declares what macOS adds to pthread.h and time.h. See answers.c. */
#include <pthread.h>
#include <stdint.h>
#include <time.h>

#define CLOCK_UPTIME_RAW 8

int proc_pidinfo(int pid, int flavor, uint64_t arg, void *buffer, int buffersize);
int pthread_threadid_np(void *thread, uint64_t *id);
uint64_t clock_gettime_nsec_np(clockid_t clock);
