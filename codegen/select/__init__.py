"""Selects instructions for straight runs of IR. The results are steps: instructions that have no registers yet."""
