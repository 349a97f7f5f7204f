"""Exact modulo scheduling: a loop as a constraint problem on the out-of-order machine, and its answer as code."""
