"""The cache of machine code, seen from fresh processes that compile a small program."""

import os
import subprocess
import sys

import pytest

LIMITS = "LIMIT = 3\nSTEP = 1\nUNUSED = 0\n"
PROGRAM = """
from typing import NamedTuple
import limits
from limits import STEP
from streamer.core.compiled import compiled

class Span(NamedTuple):
    low: int
    high: int

@compiled
def inner(x):
    return x + limits.LIMIT

@compiled
def outer(x):
    return inner(x) * 2

@compiled
def apart(span):
    return span.high + STEP

print(outer(1), apart(Span(10, 20)), *(f.__name__ for f in (outer, apart) if f.stats.cache_misses))
"""


class Program:
    def __init__(self, folder):
        self.folder, self.cache = folder, folder / "cache"
        (folder / "limits.py").write_text(LIMITS)
        (folder / "program.py").write_text(PROGRAM)

    def start(self):
        settings = os.environ | {"STREAMER_CACHE": str(self.cache), "NUMBA_DISABLE_JIT": "0"}
        command = [sys.executable, "-B", self.folder / "program.py"]
        return subprocess.Popen(command, env=settings, stdout=subprocess.PIPE, text=True)

    def run(self):
        """Return its two results, then the functions that it had to compile."""
        return self.start().communicate()[0].strip()

    def edit(self, name, old, new):
        path = self.folder / name
        path.write_text(path.read_text().replace(old, new))


@pytest.fixture
def program(tmp_path):
    return Program(tmp_path)


def test_a_change_rebuilds_the_functions_that_depend_on_it_and_no_others(program):
    assert program.run() == "8 21 outer apart"
    program.edit("limits.py", "UNUSED = 0", "UNUSED = 1")
    program.edit("program.py", "class Span", "# a comment\nclass Span")
    assert program.run() == "8 21"
    program.edit("limits.py", "LIMIT = 3", "LIMIT = 4")
    assert program.run() == "10 21 outer"
    program.edit("limits.py", "STEP = 1", "STEP = 2")
    assert program.run() == "10 22 apart"
    program.edit("program.py", "low: int\n    high: int", "high: int\n    low: int")
    assert program.run() == "10 12 apart"


def test_an_empty_cut_or_altered_file_is_rebuilt(program):
    program.run()
    apart, inner, outer = sorted(program.cache.glob("*/*"))
    inner.write_bytes(b"")
    outer.write_bytes(outer.read_bytes()[:-100])
    altered = bytearray(apart.read_bytes())
    altered[len(altered) // 3] ^= 1
    apart.write_bytes(altered)
    assert program.run() == "8 21 outer apart"
    assert program.run() == "8 21"


def test_processes_can_fill_one_cache_together(program):
    started = [program.start() for _ in range(2)]
    assert [each.communicate()[0].split()[:2] for each in started] == [["8", "21"]] * 2
    assert program.run() == "8 21"


def test_a_cache_that_cannot_be_written_costs_only_time(program):
    program.cache.write_text("a file, where a folder should be")
    assert program.run() == "8 21 outer apart"
