"""Proofs about machine code, for all inputs. docs/soundness.md says what they rest on."""

from amxgen.selftest.audit.auditor import Auditor, audit_kernel
from amxgen.selftest.audit.traces import Extent, traces_equivalent
from amxgen.selftest.audit.verdict import Certificate, Check, Example, Finding, Residue, Status

__all__ = [
    "Auditor",
    "Certificate",
    "Check",
    "Example",
    "Extent",
    "Finding",
    "Residue",
    "Status",
    "audit_kernel",
    "traces_equivalent",
]
