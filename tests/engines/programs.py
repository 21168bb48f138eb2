"""The examples as commands, and the processes that they start."""

import json
import os
import subprocess
import time
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
EXAMPLES = Path(os.environ["MITHRA_EXAMPLES"])
EMULATOR = ROOT / "scripts" / "with-emulator"


def run(*command, **options):
    """What a command that must succeed prints."""
    done = attempt(*command, **options)
    assert done.returncode == 0, done.stderr[-3000:]
    return done.stdout


def attempt(*command, **options):
    words = [str(word) for word in command]
    return subprocess.run(
        words, capture_output=True, text=True, timeout=300, check=False, **options
    )


def start(*command, **options):
    words, pipe = [str(word) for word in command], subprocess.PIPE
    return subprocess.Popen(words, stdout=pipe, stderr=pipe, text=True, **options)


def mpirun(ranks, program, *flags):
    # The tests are root in a network of their own, and may have more ranks than cores.
    launch = ("mpirun", "--allow-run-as-root", "--oversubscribe", "--bind-to", "none")
    return (*launch, "--mca", "mpi_yield_when_idle", 1, "-n", ranks, EXAMPLES / program, *flags)


def bits(output, fields=("price", "stderr", "stddev", "paths", "warnings")):
    result = json.loads(output)
    return [result[field] for field in fields]


def descendants(pid):
    """Yields each process that `pid` started, however indirectly, with its command line."""
    try:
        tasks = list(Path(f"/proc/{pid}/task").iterdir())
    except OSError:
        return
    for task in tasks:
        try:
            for child in map(int, (task / "children").read_text().split()):
                yield child, Path(f"/proc/{child}/cmdline").read_text().split("\0")
                yield from descendants(child)
        except OSError:
            continue  # It has just ended.


def assert_private_network():
    routes = run("ip", "route", "show", "default")
    assert not routes, "servers listen on ports, so run this through scripts/check-engines"


def wait_for(ready, what, seconds=120):
    deadline = time.monotonic() + seconds
    while not (found := ready()):
        assert time.monotonic() < deadline, (
            f"it waited in vain for {what() if callable(what) else what}"
        )
        time.sleep(0.05)
    return found
