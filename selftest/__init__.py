"""Tests machine code by running it against its specification. Nothing here depends on the scheduler."""

from amxgen.selftest.check import Result, Verdict, check_kernel

__all__ = ["Result", "Verdict", "check_kernel"]
