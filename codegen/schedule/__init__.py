"""These heuristics order instructions, allocate registers, fuse and pipeline.

Their result is always valid and takes near-linear time, so `solve` only has to improve on it.
"""
