"""Points as a page of HTML."""

import html
import os
from collections.abc import Iterable
from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike

from mithra import _native
from mithra._checks import floats, text
from mithra._errors import described, invalid
from mithra._running import Running
from mithra.mining._rows import points_of


def _texts(field: str, given: Iterable[object] | None, count: int) -> list[str] | None:
    if given is None:
        return None
    if isinstance(given, str) or not isinstance(given, Iterable):
        raise described(field, f"a {type(given).__name__}", "it must be a list of them")
    texts = [str(each) for each in given]
    if len(texts) != count:
        raise invalid(f"the number of {field}", len(texts), f"it must be {count}, as of the points")
    return texts


class View:
    """Points to turn, zoom, search and hide by group. A notebook shows it inline.

    Points of over three coordinates are drawn on their first three principal axes. They are coloured
    by `groups`, or else by `labels`. `objective` is a name, and rows of a round and its value.
    """

    #: The whole page, which works offline.
    html: str

    def __init__(
        self,
        points: ArrayLike,
        groups: Iterable[object] | None = None,
        labels: Iterable[object] | None = None,
        *,
        title: str = "",
        objective: tuple[str, ArrayLike] | None = None,
    ) -> None:
        rows, title = np.asarray(points_of(points)[0], float), text("title", title)
        if rows.shape[1] > 3:
            title = f"{title or 'Points'}, on 3 principal axes"
        names = _texts("labels", labels, len(rows))
        coloured = _texts("groups", groups, len(rows)) or names or [""] * len(rows)
        curve = None
        if objective is not None:
            values = floats("the objective", objective[1], None).reshape(-1, 2)
            curve = text("the objective", objective[0]), [(int(n), x) for n, x in values]
        with Running(None, False, "points") as settings:
            self.html = _native.view(settings, title, rows, coloured, names, curve)

    def save(self, path: str | os.PathLike[str]) -> None:
        """Writes the page to a file."""
        Path(path).expanduser().write_text(self.html, encoding="utf-8")

    def _repr_html_(self) -> str:
        # The sandbox keeps the page and the notebook from each other.
        frame = 'sandbox="allow-scripts" style="width: 100%; height: 560px; border: 0"'
        return f'<iframe {frame} title="Points" srcdoc="{html.escape(self.html)}"></iframe>'

    def __repr__(self) -> str:
        return f"<View of {len(self.html):,} characters: show it in a notebook, or save it>"
