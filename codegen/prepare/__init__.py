"""Passes from IR to IR that shape a kernel for selection: unroll, simplify, spill, cut into straight runs."""
