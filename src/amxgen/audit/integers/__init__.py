"""Proofs over the integers, by intervals and congruences."""
