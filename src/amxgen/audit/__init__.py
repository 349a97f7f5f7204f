"""Proves machine code right for all inputs, without relying on the scheduler. docs/soundness.md gives the method."""

from amxgen.audit.auditor import audit_kernel
from amxgen.audit.traces import Extent, traces_equivalent
from amxgen.audit.verdict import Certificate, Check, Finding, Residue, Status

__all__ = [
    "Certificate",
    "Check",
    "Extent",
    "Finding",
    "Residue",
    "Status",
    "audit_kernel",
    "traces_equivalent",
]
