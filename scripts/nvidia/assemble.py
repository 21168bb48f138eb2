"""Assembles every PTX file in DIR, each for one of the architectures in turn.

With --no-spills, each is assembled for all of them, and a spill is an error.
"""

import argparse
import os
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from toolkit import ARCHITECTURES, assemble


def check(number: int, ptx: Path, no_spills: bool) -> None:
    turn = number % len(ARCHITECTURES)
    for architecture in ARCHITECTURES if no_spills else ARCHITECTURES[turn : turn + 1]:
        with tempfile.NamedTemporaryFile(suffix=".cubin") as cubin:
            report = assemble(ptx, architecture, Path(cubin.name))
        if no_spills and " 0 bytes spill stores, 0 bytes spill loads" not in report:
            raise SystemExit(f"{ptx} spills on {architecture}:\n{report}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, metavar="DIR")
    parser.add_argument("--no-spills", action="store_true")
    flags = parser.parse_args()
    files = sorted(flags.folder.glob("*.ptx"))
    if not files:
        raise SystemExit(f"{flags.folder} has no PTX")
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        list(pool.map(lambda n: check(n, files[n], flags.no_spills), range(len(files))))
    print(f"{len(files)} kernels assemble for {', '.join(ARCHITECTURES)}")


if __name__ == "__main__":
    main()
