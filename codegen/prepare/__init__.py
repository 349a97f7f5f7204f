"""These passes rewrite a kernel's IR for instruction selection: they unroll, simplify, spill and cut it up."""
