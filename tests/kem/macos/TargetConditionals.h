/* The test says on the command line which of Apple's systems this is. */
#ifndef TARGET_OS_OSX
#error "define TARGET_OS_OSX as 1 for macOS, or as 0 for iOS"
#endif
