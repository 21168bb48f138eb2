"""A bar for a long run, in a terminal or in Jupyter."""

import sys
import time
from typing import Any

#: The seconds for which a run shows nothing, and those between two updates.
_QUIET, _EVERY = 1.0, 0.2


def _notebook() -> Any:
    """IPython's `display` module, if this is a kernel of Jupyter's."""
    ipython = sys.modules.get("IPython")
    return (
        sys.modules.get("IPython.display")
        if hasattr(ipython and ipython.get_ipython(), "kernel")
        else None
    )


class Bar:
    """It is first called when a run has lasted for a while, and it leaves nothing behind."""

    __slots__ = ("_due", "_first", "_forced", "_shown", "_unit")

    def __init__(self, unit: str, forced: bool) -> None:
        self._unit, self._forced = unit, forced
        self._first: tuple[float, int] | None = None
        self._due = 0.0
        # Jupyter's handle on it, or on a terminal its width.
        self._shown: Any = None

    def __call__(self, done: int, total: int) -> None:
        now = time.monotonic()
        if self._first is None:
            self._due = now + _QUIET
        if self._first is None or done < self._first[1] or not self._first[1]:
            self._first = now, done
        if now >= self._due:
            self._due = now + _EVERY
            text = f"{done:,} of {total:,} {self._unit}" if total else "starting"
            if (rate := (done - self._first[1]) / max(now - self._first[0], 1e-9)) > 0:
                left = (total - done) / rate
                text += f", {left:.0f} s left" if left < 120 else f", {left / 60:.0f} min left"
            self._show(done / total if total else 0.0, text)

    def _show(self, share: float, text: str) -> None:
        if display := _notebook():
            page = f'<progress value="{share:.3f}"></progress> {text}'
            bundle = {"text/html": page, "text/plain": text}
            if self._shown is None:
                self._shown = display.display(bundle, raw=True, display_id=True)
            else:
                self._shown.update(bundle, raw=True)
        elif sys.stderr and (self._forced or sys.stderr.isatty()):
            from shutil import get_terminal_size

            line = f"[{'#' * int(24 * share):24}] {text}"[: get_terminal_size().columns - 1]
            print(f"\r{line:{self._shown or 0}}", end="", file=sys.stderr, flush=True)
            self._shown = len(line)

    def close(self) -> None:
        """Takes it away."""
        if isinstance(self._shown, int):
            print(f"\r{'':{self._shown}}\r", end="", file=sys.stderr, flush=True)
        elif self._shown is not None:
            self._shown.update({"text/html": "", "text/plain": ""}, raw=True)
