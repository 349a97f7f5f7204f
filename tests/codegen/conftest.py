"""The fixture that the tests of the solvers share."""

import pytest

from amxgen.codegen.solve.process import SolverProcess


@pytest.fixture(scope="module")
def solvers():
    with SolverProcess() as running:
        yield running
