"""Implements floating-point matrices. docs/floating-point.md says in what order their sums are taken."""
