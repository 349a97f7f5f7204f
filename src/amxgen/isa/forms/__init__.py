"""Declares the instruction forms, each with its fields, its meaning, its text and the chip that introduced it."""
