"""Gives the tests of each module one solver process to share."""

import pytest

from amxgen.codegen.solve.process import SolverProcess


@pytest.fixture(scope="module")
def solvers():
    with SolverProcess() as running:
        yield running
