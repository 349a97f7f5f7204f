"""Kernels as typed values, with a reference interpreter and a printer."""
