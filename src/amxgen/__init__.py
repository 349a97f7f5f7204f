"""Readable kernels for Apple's AMX coprocessor, scheduled by a solver and proved right."""
