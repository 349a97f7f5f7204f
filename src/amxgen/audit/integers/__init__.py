"""Proves results over the integers, by intervals and congruences."""
