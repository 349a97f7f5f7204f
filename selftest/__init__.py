"""Runs machine code against its specification. Nothing here sees the scheduler."""

from amxgen.selftest.check import Result, check_kernel

__all__ = ["Result", "check_kernel"]
