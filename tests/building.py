"""Builds a kernel under one plan, without the search. It also has the flags that make every C warning an error."""

from amxgen.codegen.conclude import Decision, conclude
from amxgen.codegen.plans import Effort
from amxgen.workflows.generate import self_test

WARNINGS = ("-Wall", "-Wextra", "-Werror")


def record_of(kernel, plan, model, effort=Effort.QUICK, *, anneal=True):
    return conclude(kernel, model, Decision(plan, [], {}, effort, "", anneal=anneal))[0]


def self_tested(kernel, plan, model, effort=Effort.QUICK, *, anneal=True):
    """Raises unless the .S and the .c agree with the specification."""
    record = record_of(kernel, plan, model, effort, anneal=anneal)
    self_test(kernel, record)
    return record
