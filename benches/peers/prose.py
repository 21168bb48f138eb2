"""Writes made-up prose, and indexes and searches it with SQLite's FTS5."""

import json
import sqlite3
import sys
import time
from pathlib import Path

import numpy as np

WORDS, FILES, FILE_BYTES = 200_000, 100, 10_000_000


def word(rank: int) -> str:
    """Commoner words are shorter."""
    syllables = [first + second for first in "bdfgklmnprstvz" for second in "aeiou"]
    head, last = divmod(rank, len(syllables))
    return (word(head - 1) if head else "") + syllables[last]


def write(folder: Path) -> None:
    """Lines of 4 to 24 words, which follow Zipf's law."""
    folder.mkdir(parents=True, exist_ok=True)
    rng, shares = np.random.default_rng(0), np.cumsum(1 / np.arange(1, WORDS + 1))
    ended = np.array([word(rank) + end for end in " \n" for rank in range(WORDS)], dtype=object)
    for number in range(FILES):
        ranks = np.searchsorted(shares, rng.random(FILE_BYTES // 4) * shares[-1])
        ends = np.cumsum(rng.integers(4, 25, len(ranks) // 4))
        ranks[ends[ends < len(ranks)]] += WORDS
        text = "".join(ended[ranks].tolist())
        (folder / f"{number:03}.txt").write_text(text[: text.index("\n", FILE_BYTES) + 1])


def build(database: str, folder: Path) -> None:
    with sqlite3.connect(database) as connection:
        connection.execute("create virtual table lines using fts5(text)")
        for path in sorted(folder.iterdir()):
            connection.executemany(
                "insert into lines values (?)", zip(path.read_text().splitlines())
            )


def query(database: str, text: str) -> None:
    best = "select rowid, text from lines where lines match ? order by rank limit 100"
    assert sqlite3.connect(database).execute(best, [text]).fetchall()


def main() -> None:
    start = time.perf_counter()
    match sys.argv[1:]:
        case ["words", *ranks]:
            print(*(word(int(rank)) for rank in ranks))
            return
        case ["write", folder]:
            write(Path(folder))
        case ["build", database, folder]:
            build(database, Path(folder))
        case ["query", database, text]:
            query(database, text)
        case _:
            sys.exit("it takes words, write, build or query")
    print(json.dumps({"seconds": time.perf_counter() - start}))


if __name__ == "__main__":
    main()
