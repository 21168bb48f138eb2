"""Builds the programs, and times them in interleaved pairs."""

import json
import os
import re
import statistics
import subprocess
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
PEERS = ROOT / "target" / "peers"
CORES = len(os.sched_getaffinity(0))

Timer = Callable[[], float]


@dataclass
class Pair:
    """One row: the same items, timed in mithra and in a peer."""

    work: str
    items: int
    ours: Timer
    peer_name: str
    peer: Timer


def timer(*command: object, **env: str) -> Timer:
    """Runs a command that prints its own time as JSON."""

    def seconds() -> float:
        output = subprocess.check_output([str(word) for word in command], env=os.environ | env)
        return float(json.loads(output)["seconds"])

    return seconds


def wall(script: str) -> float:
    """The time of a whole shell pipeline."""
    start = time.perf_counter()
    subprocess.run(["bash", "-eo", "pipefail", "-c", script], check=True, capture_output=True)
    return time.perf_counter() - start


def build(*flags: str) -> dict[str, str]:
    """Builds the programs that `flags` name to cargo, and returns them by name."""
    command = ["cargo", "build", "--release", "--message-format=json", *flags]
    messages = map(json.loads, subprocess.check_output(command, cwd=ROOT).splitlines())
    return {m["target"]["name"]: m["executable"] for m in messages if m.get("executable")}


def processor() -> str:
    info = Path("/proc/cpuinfo").read_text()
    name, family, model = (
        re.findall(rf"^{field}\s*: (.*)", info, re.MULTILINE)[0]
        for field in ("model name", "cpu family", "model")
    )
    return f"{name} (family {family}, model {model})"


def rounded(speed: float) -> str:
    return f"{speed:,.0f}" if speed >= 10 else f"{speed:.2g}"


def spread(ratios: list[float]) -> str:
    """Their median, with their range."""
    return f"{statistics.median(ratios):.2f} ({min(ratios):.2f} to {max(ratios):.2f})"


def interleave(ours: Timer, peer: Timer, rounds: int) -> tuple[list[float], str]:
    """Each side's median seconds, and the peer's time over ours, with its range."""
    times = [(ours(), peer()) for _ in range(rounds)]
    medians = [statistics.median(side) for side in zip(*times, strict=True)]
    return medians, spread([theirs / own for own, theirs in times])


def compare(pair: Pair, rounds: int) -> str:
    medians, ratio = interleave(pair.ours, pair.peer, rounds)
    ours, peer = (rounded(pair.items / seconds / 1e6) for seconds in medians)
    return f"| {pair.work} | {ours} | {pair.peer_name} | {peer} | {ratio} |"


def peak(*command: object, stdin: Path = Path(os.devnull)) -> tuple[float, float]:
    """A command's peak resident megabytes, and its seconds."""
    # getrusage would count this interpreter too, whose peak a child inherits.
    kilobytes, start, words = 0, time.perf_counter(), [str(word) for word in command]
    with (
        stdin.open() as lines,
        subprocess.Popen(words, stdin=lines, stdout=subprocess.DEVNULL) as child,
    ):
        while child.poll() is None:
            status = Path(f"/proc/{child.pid}/status").read_text()
            kilobytes = max([kilobytes, *map(int, re.findall(r"VmHWM:\s*(\d+)", status))])
            time.sleep(0.002)
    if child.returncode:
        raise subprocess.CalledProcessError(child.returncode, child.args)
    return kilobytes * 1024 / 1e6, time.perf_counter() - start
