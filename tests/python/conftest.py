"""The tests run on the installed package. `scripts/check-python` gives them the Rust examples."""

import json
import os
import subprocess
import sys
import textwrap
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]
sys.path.append(str(ROOT / "benches"))


@pytest.fixture
def root():
    return ROOT


@pytest.fixture
def rust():
    """Runs an example with --json, and gives the objects that it prints."""
    folder = Path(os.environ.get("MITHRA_EXAMPLES", ROOT / "target/debug/examples"))

    def run(name, *flags):
        printed = subprocess.check_output([folder / name, *map(str, flags), "--json"], cwd=ROOT)
        return [json.loads(line) for line in printed.splitlines()]

    return run


@pytest.fixture
def script(tmp_path):
    """Writes a program for a fresh interpreter, and gives the command that runs it."""

    def write(text):
        path = tmp_path / "program.py"
        path.write_text("import numpy as np\nimport mithra\n" + textwrap.dedent(text))
        return [sys.executable, str(path)]

    return write
