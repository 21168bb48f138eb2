"""What every run is given, and what it leaves when it is interrupted."""

import os
from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, NoReturn, Protocol, TypeAlias

from mithra._checks import number
from mithra._errors import invalid
from mithra._progress import Bar

if TYPE_CHECKING:
    from concurrent.futures import Executor

    from mithra._backends import Backend


class SparkSession(Protocol):
    """What is asked of PySpark's. Its context will do too."""

    @property
    def sparkContext(self) -> Any: ...


#: Where a job or an estimate may run. The default is `Auto`.
Where: TypeAlias = "Backend | Executor | SparkSession | None"


@dataclass(frozen=True)
class Checkpoint:
    """A file that keeps a run's finished work, saved `every` so many seconds and at its end.

    A plain path will do in its place.
    """

    path: str | os.PathLike[str]
    every: float = 10.0

    def __post_init__(self) -> None:
        if not isinstance(self.path, str | os.PathLike):
            raise invalid("checkpoint", self.path, "it must be the path of a file")
        if not number("every", self.every) > 0:
            raise invalid("every", self.every, "it must be a positive number of seconds")


#: `None` shows a bar on a terminal and in Jupyter, `True` anywhere and `False` nowhere. A function
#: is called with what is done and the total.
Progress: TypeAlias = bool | Callable[[int, int], object] | None
Saved: TypeAlias = Checkpoint | str | os.PathLike[str] | None
Settings: TypeAlias = tuple[Any, Any, Any]


class Running:
    """While it is open, it gives the settings that the library's runs take."""

    __slots__ = ("_bar", "_settings")

    def __init__(
        self, backend: Where, progress: Progress, unit: str, checkpoint: Saved = None
    ) -> None:
        named: Any = ("auto", None) if backend is None else getattr(backend, "_named", None)
        if not isinstance(named, tuple):
            rule = (
                "it must be a backend such as mithra.Cpu(). A job or an estimate also takes a "
                "concurrent.futures executor, or a Spark session other than Spark Connect's"
            )
            raise invalid("backend", backend, rule)
        self._bar = Bar(unit, progress is True) if progress is None or progress is True else None
        if not (self._bar or progress is False or callable(progress)):
            raise invalid("progress", progress, "it must be None, True, False or a function")
        saved = None
        if checkpoint is not None:
            own = checkpoint if isinstance(checkpoint, Checkpoint) else Checkpoint(checkpoint)
            saved = os.path.expanduser(own.path), float(own.every)
        self._settings = named, self._bar or progress or None, saved

    def __enter__(self) -> Settings:
        return self._settings

    def __exit__(self, *_: object) -> None:
        if self._bar:
            self._bar.close()


#: Those of work that shows and saves nothing.
QUIET: Settings = (("cpu", 1), None, None)


def interrupted(
    raised: BaseException,
    so_far: Callable[[], Any],
    resume: Callable[[], Any] | None = None,
    **more: object,
) -> NoReturn:
    """Raises what stopped a run, with the ways to its finished work unless it is an error."""
    if isinstance(raised, Exception):
        raise raised
    vars(raised).update(so_far=so_far, resume=resume, **more)
    goes_on = ", and its resume() goes on from there" if resume else ""
    raised.add_note(
        "mithra has kept the finished work with this exception, which is sys.last_value at a "
        f"prompt: its so_far() gives the result of that{goes_on}."
    )
    raise raised
