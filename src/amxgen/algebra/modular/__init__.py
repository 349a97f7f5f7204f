"""Arithmetic modulo an odd number, and over the integers."""
