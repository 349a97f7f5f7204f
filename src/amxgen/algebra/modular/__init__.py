"""Implements arithmetic modulo an odd number, and exact arithmetic over the integers."""
