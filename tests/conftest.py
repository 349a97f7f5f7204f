"""Seeds Hypothesis, and defines the fixtures that all tests share."""

import subprocess
import sys
from pathlib import Path

import pytest
from hypothesis import settings

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def shared():
    """The folder of reference material beside the checkout. Tests that read it are extras."""
    folder = Path(__file__).resolve().parents[2] / "shared"
    if not folder.is_dir():
        pytest.skip("the reference material is not beside the checkout")
    return folder


@pytest.fixture
def amxgen(tmp_path):
    """Runs the command line as a user would, in an empty folder."""

    def run(*arguments, cwd=tmp_path, env=None):
        command = [sys.executable, "-m", "amxgen", *map(str, arguments)]
        result = subprocess.run(command, cwd=cwd, env=env, capture_output=True, text=True, check=False)
        assert "Traceback" not in result.stderr, result.stderr
        return result

    return run
