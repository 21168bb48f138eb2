"""Local alignment of every pair of some sequences."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np

from mithra import _native
from mithra._backends import Backend
from mithra._checks import U32, Floats, text, whole
from mithra._errors import described, invalid
from mithra._results import Result
from mithra._running import Progress, Running


@dataclass(eq=False, slots=True)
class Alignment(Result):
    """Square matrices over some sequences."""

    #: Each pair's best local score. That of a sequence with itself allows no gaps.
    scores: np.ndarray[Any, np.dtype[np.int64]]
    #: 1 less the score over the mean of the two's own: 0 for equals, and 1 for nothing in common.
    dissimilarities: Floats


def _score(field: str, value: int) -> int:
    return whole(field, value, -(U32 // 2), U32 // 2)


def align(
    sequences: Iterable[str | bytes],
    scoring: str = "dna",
    *,
    match: int = 5,
    mismatch: int = -4,
    gap_open: int | None = None,
    gap_extend: int | None = None,
    backend: Backend | None = None,
    progress: Progress = None,
) -> Alignment:
    """Aligns every pair, by Smith, Waterman and Gotoh's method.

    `scoring` is "dna", with `match` and `mismatch`, or "blosum62" for protein. A gap of length L
    costs `gap_open + (L - 1) * gap_extend`. The defaults are 10 and 1, or for protein 12 and 1.
    """
    if isinstance(sequences, str | bytes | dict) or not isinstance(sequences, Iterable):
        raise described("sequences", f"a {type(sequences).__name__}", "it must be a list of them")
    if text("scoring", scoring) not in ("dna", "blosum62"):
        raise invalid("scoring", scoring, 'it must be "dna" or "blosum62"')
    if scoring != "dna" and (match, mismatch) != (5, -4):
        raise invalid("match and mismatch", (match, mismatch), 'only "dna" takes them')
    residues = (own.decode("latin-1") if isinstance(own, bytes) else own for own in sequences)
    all_of = [text(f"sequences[{i}]", own) for i, own in enumerate(residues)]
    scores = _score("match", match), _score("mismatch", mismatch)
    opening = None if gap_open is None else _score("gap_open", gap_open)
    extending = None if gap_extend is None else _score("gap_extend", gap_extend)
    with Running(backend, progress, "blocks of pairs") as settings:
        found = _native.align(
            settings, all_of, scores if scoring == "dna" else None, (opening, extending)
        )
    shape = len(all_of), len(all_of)
    return Alignment(found[0].reshape(shape), found[1].reshape(shape))
