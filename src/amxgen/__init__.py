"""amxgen turns readable kernels for Apple's AMX coprocessor into scheduled code, and proves that code right."""
