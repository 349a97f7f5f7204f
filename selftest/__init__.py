"""Runs machine code against its specification. Nothing here sees the scheduler."""

from amxgen.selftest.check import Failure, Result, Verdict, check_kernel

__all__ = ["Failure", "Result", "Verdict", "check_kernel"]
