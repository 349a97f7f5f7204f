"""Multiplies and transposes integer matrices. docs/algebra-inside.md explains the methods, and the order to read in."""
