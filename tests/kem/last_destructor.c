/* Linked into the library for lifetimes.c. A destructor with a priority runs after those without one. */
extern void (*after_the_librarys_destructor)(void);

static __attribute__((destructor(101))) void call_back(void) {
    if (after_the_librarys_destructor) after_the_librarys_destructor();
}
