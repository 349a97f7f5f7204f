"""Evaluates floating-point terms, proves them equal bit for bit, and counts how often they are rounded."""
