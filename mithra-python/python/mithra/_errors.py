"""Exceptions and warnings, and the line of the user's code that they point at."""

import reprlib
import sys
import warnings
from types import FrameType


class Error(Exception):
    """The base of every exception that mithra raises."""


class InvalidInput(Error, ValueError):
    """An input breaks a rule. The message names the `field`, its `value` and the `rule`."""

    field: str = ""
    value: str = ""
    rule: str = ""


class TraceError(Error, TypeError):
    """A traced function does something that a kernel cannot."""


class ItemError(Error, ValueError):
    """An item failed, or gave NaN or an infinity. `position` is the first such in the source."""

    position: int


class DiscontinuityError(Error, ValueError):
    """A derivative taken path by path would be wrong, since a path jumps."""


class ResultOverflow(Error, OverflowError):
    """A result does not fit its type."""


class RefusedWork(Error, ValueError):
    """A checkpoint or a partial result is damaged, incomplete, in use or another job's."""


class FileError(Error, OSError):
    """A file cannot be read or written."""


class BackendError(Error, RuntimeError):
    """A backend cannot do its work, as `Cuda` cannot without a GPU."""


class InternalError(Error, RuntimeError):
    """A fault in mithra itself."""


class EstimateWarning(UserWarning):
    """A reason to doubt a result."""


# A traceback then names each as it is caught.
for _own in Error, *Error.__subclasses__(), EstimateWarning:
    _own.__module__ = "mithra"


def invalid(field: str, value: object, rule: str) -> InvalidInput:
    """The error for a value that breaks a rule."""
    return described(field, reprlib.repr(value), rule)


def described(field: str, value: str, rule: str) -> InvalidInput:
    """The same for a value that is put in words."""
    error = InvalidInput(f"{field} is {value}; {rule}")
    error.field, error.value, error.rule = field, value, rule
    return error


def _users_frame() -> tuple[FrameType, int]:
    frame, depth = sys._getframe(1), 1
    libraries = "mithra", "numpy", "scipy"
    while frame.f_back and frame.f_globals.get("__name__", "").split(".")[0] in libraries:
        frame, depth = frame.f_back, depth + 1
    return frame, depth


def users_line() -> str:
    """The file and the line at which the user's code has called mithra."""
    frame, _ = _users_frame()
    return f"{frame.f_code.co_filename}:{frame.f_lineno}"


def untraceable(problem: str) -> TraceError:
    """The error for what the user's line cannot do in a kernel."""
    return TraceError(f"{users_line()}: {problem}")


def warn(text: str) -> None:
    """Warns at the user's line."""
    warnings.warn(text, EstimateWarning, stacklevel=_users_frame()[1])
