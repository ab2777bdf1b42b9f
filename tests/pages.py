"""Running the shell blocks of the docs from their own text."""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from tests.commands import ROOT


def needs(*programs):
    return pytest.mark.skipif(not all(map(shutil.which, programs)), reason=f"needs {programs}")


def shell_block(page, words):
    """The one `sh` block of the page that holds these words."""
    blocks = re.findall(r"^```sh[^\n]*\n(.*?)^```", (ROOT / "docs" / page).read_text("utf-8"), re.M | re.S)
    (block,) = (block for block in blocks if words in block)
    return block


def run_shell(script, folder, *arguments, before=(), **variables):
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    words = [*before, "sh", "-ec", script, "sh", *arguments]
    return subprocess.run(
        words, cwd=folder, env=os.environ | {"PATH": path} | variables, capture_output=True, text=True
    )
