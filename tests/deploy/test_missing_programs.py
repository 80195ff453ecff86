"""A run without a server's program says what it left out, and CI does not accept that."""

import shutil
import subprocess
import sys

import pytest

from tests.deploy.manifests import ROOT, environment

TESTS = """
def test_plain(): pass
def test_store(redis_url): pass
def test_cluster(redis_cluster): pass
def test_log(kafka): pass
"""


@pytest.fixture
def run_without_programs(tmp_path):
    shutil.copy(ROOT / "tests/conftest.py", tmp_path)
    (tmp_path / "test_some.py").write_text(TESTS)

    def run(ci):
        variables = environment(PATH=str(tmp_path), PYTHONPATH=str(ROOT), CI=ci)
        command = [sys.executable, "-m", "pytest", "--color=no"]
        return subprocess.run(command, cwd=tmp_path, env=variables, capture_output=True, text=True)

    return run


def test_a_missing_program_skips_and_says_how_to_get_it(run_without_programs):
    done = run_without_programs(ci="")
    ending = done.stdout.partition("tests left out")[2]
    assert done.returncode == 0
    assert "1 passed, 3 skipped" in ending
    assert "apt-get install redis-server" in ending
    assert "java is not on PATH" in ending
    assert "2 in test_some.py" in ending


def test_a_missing_program_fails_in_ci(run_without_programs):
    done = run_without_programs(ci="true")
    assert done.returncode == 1
    assert "1 passed, 3 errors" in done.stdout
