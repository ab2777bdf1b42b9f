"""Running a command in a forked copy of this process, which can be capped or killed at little cost."""

import json
import mmap
import os
import sys
import warnings
from pathlib import Path

import pytest

from tests.commands import Done, run

MIB = 1 << 20
needs_linux = pytest.mark.skipif(sys.platform != "linux", reason="needs fork, /proc and resource limits")


def run_forked(prepare, *words):
    """`prepare` is called in the child. The code is negative if a signal ended it."""
    reading, writing = os.pipe()
    with warnings.catch_warnings(action="ignore", category=DeprecationWarning):
        child = os.fork()
    if not child:
        try:
            prepare()
            os.write(writing, json.dumps(run(*words)).encode())
        finally:
            os._exit(0)
    os.close(writing)
    with open(reading) as pipe:
        said = pipe.read()
    code = os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
    return Done(code, "", "") if code else Done(*json.loads(said))


def cap(name, value):
    import resource

    resource.setrlimit(getattr(resource, f"RLIMIT_{name}"), (value, value))


def capped(memory, seconds=10):
    """A `prepare` that allows this many more MiB, and little disk and time."""

    def prepare():
        used = int(Path("/proc/self/statm").read_text().split()[0]) * mmap.PAGESIZE
        cap("AS", used + memory * MIB)
        cap("FSIZE", 300 * MIB)
        cap("CPU", seconds)

    return prepare
