"""Ordering, register allocation, fusion and pipelining by heuristics: always valid, in near-linear time."""
