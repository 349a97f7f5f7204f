/* lifetimes LIBRARY SCENARIO loads the library, plays one scenario, and prints "done" if all of it held.
 * The library is linked with last_destructor.c, and its calls of mmap and munmap come here to be counted. */
#define _DEFAULT_SOURCE
#include <dlfcn.h>
#include <pthread.h>
#include <semaphore.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include "system.h"

#define REQUIRE(condition) ((condition) ? (void)0 : (fprintf(stderr, "line %d: %s\n", __LINE__, #condition), _exit(1)))

static atomic_int ever_mapped, mapped;
static bool is_out_of_memory;

void *__wrap_mmap(void *start, size_t bytes, int rights, int flags, int file, off_t offset) {
    if (is_out_of_memory) return MAP_FAILED;
    ever_mapped++;
    mapped++;
    return mmap(start, bytes, rights, flags, file, offset);
}

int __wrap_munmap(void *start, size_t bytes) {
    REQUIRE(bytes == ARENA_BYTES && munmap(start, bytes) == 0);
    mapped--;
    return 0;
}

static const char *path;
static void *library;
static int (*keypair)(uint8_t *, uint8_t *);
static void (*use_random)(amxkem_random_source *, void *);
void (*after_the_librarys_destructor)(void);

static void load(void) {
    REQUIRE((library = dlopen(path, RTLD_NOW)));
    void *functions[] = {dlsym(library, "amxkem_lightsaber_keypair"), dlsym(library, "amxkem_use_random")};
    memcpy(&keypair, &functions[0], sizeof keypair);
    memcpy(&use_random, &functions[1], sizeof use_random);
}

static void unload(void) { REQUIRE(dlclose(library) == 0 && !dlopen(path, RTLD_NOW | RTLD_NOLOAD) && mapped == 0); }

static int operate(void) {
    uint8_t pk[AMXKEM_LIGHTSABER_PUBLICKEYBYTES], sk[AMXKEM_LIGHTSABER_SECRETKEYBYTES];
    return keypair(pk, sk);
}

static void use(void) { REQUIRE(operate() == AMXKEM_OK); }

static void done(void) { puts("done"); }

static void *call(void *function) {
    (*(void (**)(void))function)();
    return NULL;
}

static void in_a_thread(void (*function)(void)) {
    pthread_t thread;
    REQUIRE(pthread_create(&thread, NULL, call, &function) == 0 && pthread_join(thread, NULL) == 0);
}

/* Threads that stop in the middle of an operation, where it asks for randomness. */
static pthread_t stalled[IDLE_ARENAS + 8];
static int stalled_count;
static sem_t has_stalled, may_resume;

static int stall(void *is_first_draw, uint8_t *out, size_t bytes) {
    if (*(bool *)is_first_draw) sem_post(&has_stalled), sem_wait(&may_resume);
    *(bool *)is_first_draw = false;
    memset(out, 1, bytes);
    return 0;
}

static void *use_and_stall(void *nothing) {
    bool is_first_draw = true;
    use_random(stall, &is_first_draw);
    use();
    return nothing;
}

static void stall_threads(int count) {
    for (stalled_count = 0; stalled_count < count; stalled_count++)
        REQUIRE(pthread_create(&stalled[stalled_count], NULL, use_and_stall, NULL) == 0 && sem_wait(&has_stalled) == 0);
}

static void resume_threads(void) {
    for (int i = 0; i < stalled_count; i++) sem_post(&may_resume);
    for (int i = 0; i < stalled_count; i++) pthread_join(stalled[i], NULL);
}

static void cycle(void) { load(), use(), unload(); }

static void thread_ends_after_unloading(void) { in_a_thread(cycle), done(); }

static long pages_of_the_process(void) {
    long pages;
    FILE *file = fopen("/proc/self/statm", "r");
    REQUIRE(file && fscanf(file, "%ld", &pages) == 1 && fclose(file) == 0);
    return pages;
}

static pthread_key_t first_free_key(void) {
    pthread_key_t key;
    REQUIRE(pthread_key_create(&key, NULL) == 0 && pthread_key_delete(key) == 0);
    return key;
}

static void many_cycles(void) {
    cycle();
    pthread_key_t key = first_free_key();
    long pages = pages_of_the_process();
    for (int i = 0; i < 2000; i++) cycle();
    REQUIRE(first_free_key() == key && pages_of_the_process() == pages);
    done();
}

static void many_short_threads(void) {
    load();
    for (int i = 0; i < 500; i++) in_a_thread(use);
    REQUIRE(ever_mapped == 1);
    unload(), done();
}

static void more_threads_than_slots(void) {
    load(), stall_threads(IDLE_ARENAS + 8);
    REQUIRE(mapped == IDLE_ARENAS + 8);
    resume_threads();
    REQUIRE(mapped == IDLE_ARENAS);
    unload(), done();
}

static void finish_the_operation(void) {
    REQUIRE(mapped == 1);
    resume_threads();
    REQUIRE(mapped == 0);
    done();
}

static void exit_during_an_operation(void) {
    load(), stall_threads(1), use();
    after_the_librarys_destructor = finish_the_operation;
}

static void use_and_keep_nothing(void) {
    REQUIRE(mapped == 0);
    use(), use();
    REQUIRE(mapped == 0);
    done();
}

static void later_destructor_at_unloading(void) {
    after_the_librarys_destructor = use_and_keep_nothing;
    cycle();
}

static void atexit_handler_and_later_destructor(void) {
    atexit(use);
    after_the_librarys_destructor = use_and_keep_nothing;
    load();
}

static void use_as_the_thread_ends(void *count) { use(), ++*(int *)count; }

static int late_uses;

static void use_and_set_a_key(void) {
    pthread_key_t key;
    use();
    REQUIRE(pthread_key_create(&key, use_as_the_thread_ends) == 0 && pthread_setspecific(key, &late_uses) == 0);
}

static void key_destructor(void) {
    load(), in_a_thread(use_and_set_a_key);
    REQUIRE(late_uses == 1 && ever_mapped == 1);
    unload(), done();
}

static void fork_during_an_operation(void) {
    uint8_t *(*borrow)(void);
    void (*give_back)(uint8_t *);
    load(), stall_threads(1);
    void *functions[] = {dlsym(library, "amxkem_borrow_arena"), dlsym(library, "amxkem_return_arena")};
    memcpy(&borrow, &functions[0], sizeof borrow);
    memcpy(&give_back, &functions[1], sizeof give_back);
    uint8_t *idle = borrow();
    give_back(idle);

    int status;
    pid_t child = fork();
    if (child == 0) use(), idle[ARENA_BYTES - 1] = 1, exit(0);
    REQUIRE(waitpid(child, &status, 0) == child && status == 0);
    REQUIRE(idle[ARENA_BYTES - 1] == 0); /* the child worked in a copy */
    resume_threads(), use(), unload(), done();
}

static void no_memory(void) {
    load();
    is_out_of_memory = true;
    REQUIRE(operate() == AMXKEM_NO_MEMORY);
    is_out_of_memory = false;
    use(), unload(), done();
}

int main(int argc, char **argv) {
    REQUIRE(argc == 3 && sem_init(&has_stalled, 0, 0) == 0 && sem_init(&may_resume, 0, 0) == 0);
    path = argv[1];
#define SCENARIO(name) if (strcmp(argv[2], #name) == 0) name()
    SCENARIO(thread_ends_after_unloading);
    SCENARIO(many_cycles);
    SCENARIO(many_short_threads);
    SCENARIO(more_threads_than_slots);
    SCENARIO(exit_during_an_operation);
    SCENARIO(later_destructor_at_unloading);
    SCENARIO(atexit_handler_and_later_destructor);
    SCENARIO(key_destructor);
    SCENARIO(fork_during_an_operation);
    SCENARIO(no_memory);
    return 0;
}
