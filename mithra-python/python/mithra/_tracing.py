"""One trace of a Python function: its arguments, and the program that it describes."""

from __future__ import annotations

import inspect
import numbers
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from mithra import _checks, _native
from mithra._captured import drawing_from_k
from mithra._declared import Declared, Key
from mithra._errors import described, invalid, untraceable
from mithra._layout import Layout
from mithra._operations import kind
from mithra._tracer import Tracer
from mithra._values import callback

#: The default of an argument that has none.
REQUIRED = inspect.Parameter.empty


_STARRED = inspect.Parameter.VAR_POSITIONAL, inspect.Parameter.VAR_KEYWORD


class Trace(NamedTuple):
    """One program, with what it reads and returns."""

    native: _native.Kernel
    declared: Declared
    layout: Layout
    #: The type of each output.
    kinds: tuple[int, ...]


def normalised(name: str, value: Any) -> Any:
    """A number as Python's own, an array of numbers as a copy in floats, and all else as it is."""
    if type(value) is float or isinstance(value, bool | np.bool_ | str | bytes):
        return value
    if isinstance(value, np.ndarray) and value.ndim == 0:
        value = value[()]
    if isinstance(value, numbers.Real) and not isinstance(value, np.timedelta64):
        return int(value) if isinstance(value, numbers.Integral) else float(value)
    index = getattr(value, "index", None) if type(value).__module__.startswith("pandas") else None
    if index is not None and (value.ndim > 1 or list(index) != list(range(len(index)))):
        rule = "a kernel reads it by position and not by label, so give its to_numpy()"
        raise described(name, f"a {type(value).__name__} with labels", rule)
    if isinstance(value, list | tuple | range) or hasattr(value, "__array__"):
        try:
            is_numeric = np.asarray(value).dtype.kind in "biuf"
        except ValueError:
            is_numeric = False
        if is_numeric:
            _checks.exact(name, value)
            return _checks.floats(name, value, None)
    return value


class Signature:
    """A function's arguments after its first."""

    def __init__(self, function: Callable[..., Any], first: str) -> None:
        if not callable(function):
            raise invalid("the function", function, "it must be callable")
        all_of = list(inspect.signature(function).parameters.values())
        if (
            not all_of
            or all_of[0].kind >= all_of[0].KEYWORD_ONLY
            or all_of[0].default is not REQUIRED
        ):
            raise described("the function's first argument", "missing", f"it must be {first}")
        self.arguments = [own for own in all_of[1:] if own.kind not in _STARRED]
        #: What a parameter is called in the kernel, where that is not its argument's name.
        self.labels: dict[str, str] = {}
        self.defaults = {own.name: normalised(own.name, own.default) for own in self.arguments}

    def call(self, function: Callable[..., Any], first: object, k: Tracer) -> Any:
        """Calls it with a traced value for each parameter and column."""
        declared, ordered, named, position = k._declared, [], {}, 0
        for own in self.arguments:
            name, default = own.name, self.defaults[own.name]
            value = declared.given.get(name, default)
            if value is REQUIRED:
                traced, position = k._column(name, position), position + 1
            else:
                # A default such as None says nothing of the type, so the trace is for this value's.
                like = default if type(default) in (int, float, np.ndarray) else value
                traced = self._declare(k, name, like, own.annotation in (int, "int"))
                if like is not default:
                    declared.optional.add(name)
            if own.kind == own.POSITIONAL_ONLY:
                ordered.append(traced)
            else:
                named[name] = traced
        return drawing_from_k(function, lambda: function(first, *ordered, **named))

    def _declare(self, k: Tracer, name: str, like: Any, is_whole: bool) -> Any:
        declared = k._declared
        if type(like) is np.ndarray and like.dtype == float:
            return k.table(self.labels.get(name, name), like)
        if isinstance(like, np.timedelta64):
            _checks.number(name, like)
        if type(like) not in (int, float):
            declared.plain[name] = self.defaults[name]
            return declared.fix(name, like)
        number = k.param(self.labels.get(name, name), like)
        if not is_whole:
            return number
        declared.whole.add(name)
        whole = number.astype(int)
        whole._fix = number._fix
        return whole


def trace(body: Callable[[Tracer], Any], declared: Declared) -> Trace:
    """Records what `body` does with a tracer."""
    found: list[Any] = []

    def outputs(handle: _native.Handle) -> list[Any]:
        k = Tracer(handle, declared)
        with k._current():
            returned = body(k)
            layout = Layout.of(returned)
            if not layout.size:
                raise untraceable(f"the function returns {layout}; it must return a value")
            values = list(layout.values(returned) or ())
        found.extend([layout.portable(), tuple(map(kind, values))])
        return [values]

    native = _native.Kernel(callback(outputs))
    declared.given, declared.schema = {}, None
    return Trace(native, declared, *found)


class Floating:
    """Columns of any name, for a kernel that has no source yet."""

    def kind(self, key: Key) -> str:
        return "number"
