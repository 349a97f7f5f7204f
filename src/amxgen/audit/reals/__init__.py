"""Compares floating-point kernels with their specifications over the real numbers, where nothing is rounded."""
