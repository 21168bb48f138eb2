"""What a function reaches outside itself. It runs once, so a change to that is made only once."""

from __future__ import annotations

import pickle
import sys
from collections.abc import Callable, Iterator
from functools import partial
from types import CodeType, FunctionType, MethodType, ModuleType
from typing import Any, TypeVar

import numpy as np

from mithra._errors import untraceable, warn
from mithra._values import Held, Value

T = TypeVar("T")

#: The most things that are looked at, and the most entries of one container.
_MOST, _LONGEST = 4096, 256

_NUMBERS = Value, int, float, np.number, np.bool_

#: A name in the user's code, and the way to read what it now stands for.
Place = tuple[str, Callable[[], Any]]


def _names(code: CodeType) -> Iterator[str]:
    yield from code.co_names
    for inner in code.co_consts:
        if isinstance(inner, CodeType):
            yield from _names(inner)


def _now(read: Callable[[], Any]) -> Any:
    try:
        return read()
    except (LookupError, ValueError):
        return None


def _is_users(thing: Any) -> bool:
    """Whether a function or a class is the user's, and not Python's or an installed package's."""
    name = getattr(thing, "__module__", None) or ""
    file = getattr(sys.modules.get(name), "__file__", None) or ""
    package = name.partition(".")[0]
    return not (package == "mithra" or package in sys.stdlib_module_names or "-packages" in file)


def _within(name: str, thing: Any, is_root: bool = False) -> Iterator[Place]:
    if isinstance(thing, partial):
        yield from _within(name, thing.func, is_root)
        yield from _within(name, {**dict(enumerate(thing.args)), **thing.keywords})
    elif isinstance(thing, MethodType):
        yield "self", lambda: thing.__self__
        yield from _within(name, thing.__func__, is_root)
    elif isinstance(thing, FunctionType):
        if is_root or _is_users(thing):
            for own, cell in zip(thing.__code__.co_freevars, thing.__closure__ or (), strict=True):
                yield own, partial(getattr, cell, "cell_contents")
            for own in dict.fromkeys(_names(thing.__code__)):
                yield own, partial(thing.__globals__.get, own)
            yield "a default", lambda: thing.__defaults__
    elif isinstance(thing, list | tuple) and len(thing) <= _LONGEST:
        # The last entry shows an append.
        yield from ((f"{name}[{i}]", partial(thing.__getitem__, i)) for i in range(-1, len(thing)))
    elif isinstance(thing, dict) and len(thing) <= _LONGEST:
        yield from ((f"{name}[{key!r}]", partial(dict.get, thing, key)) for key in list(thing))
    elif not isinstance(thing, Held | ModuleType | type | np.ndarray | dict | list | tuple):
        fields = getattr(thing, "__dict__", {})
        if _is_users(type(thing)) or type(thing).__name__ == "SimpleNamespace":
            shared = {key: x for key, x in vars(type(thing)).items() if isinstance(x, _NUMBERS)}
            for key in shared | fields:
                yield f"{name}.{key}", partial(fields.get, key, shared.get(key))


def _reached(function: Any) -> list[tuple[str, Callable[[], Any], Any]]:
    """Each place that a function can name, nearest first, with what is there."""
    places, found, seen = list(_within("self", function, True)), [], {id(function)}
    for name, read in places:
        found.append((name, read, thing := _now(read)))
        if id(thing) not in seen and len(places) < _MOST and not isinstance(thing, _NUMBERS):
            seen.add(id(thing))
            places += _within(name, thing)
    return found


def _numbers(thing: Any) -> list[Any] | None:
    """What a number, or a tuple or an array of them, now holds."""
    if isinstance(thing, np.ndarray) and thing.size <= 2**16:
        return list(thing.flat) if thing.dtype == object else [np.asarray(thing).tobytes()]
    all_of = list(thing[:_LONGEST]) if isinstance(thing, tuple) else [thing]
    return all_of if all(isinstance(own, _NUMBERS) for own in all_of) else None


def _is_same(a: Any, b: Any) -> bool:
    return a is b or not isinstance(a, Value) and not isinstance(b, Value) and bool(a == b)


def as_body(body: Callable[..., T]) -> Callable[..., T]:
    """The body of a loop or a branch, which must change no number outside itself."""

    def guarded(*arguments: Any) -> T:
        before = [
            (name, read, own) for name, read, thing in _reached(body) if (own := _numbers(thing))
        ]
        returned = body(*arguments)
        for name, read, then in before:
            now = _numbers(_now(read)) or []
            if len(now) != len(then) or not all(map(_is_same, now, then)):
                raise untraceable(
                    f"the body changes {name}, which is outside it. A body runs once, as it is "
                    "traced, and not at each step or for some items only. Carry that in its state, "
                    "or keep it in k.array"
                )
        return returned

    return guarded


def _state(thing: Any) -> bytes | None:
    """That of a random generator."""
    plain, numpy = (sys.modules.get(name) for name in ("random", "numpy.random"))
    if plain and (thing is plain or type(thing) is plain.Random):
        return pickle.dumps(thing.getstate())
    if numpy and (thing is numpy or isinstance(thing, numpy.RandomState)):
        return pickle.dumps(thing.get_state(legacy=False))
    is_generator = numpy and isinstance(thing, numpy.Generator)
    return pickle.dumps(thing.bit_generator.state) if is_generator else None


def drawing_from_k(function: Any, call: Callable[[], T]) -> T:
    """Makes a `call` of a function, and warns if that draws from a generator of Python's."""
    modules = [sys.modules.get(name) for name in ("random", "numpy.random")]
    things = [*modules, *(thing for _, _, thing in _reached(function))]
    before = [(thing, state) for thing in things if (state := _state(thing))]
    returned = call()
    # Naming np.random loads it, and its generator then stands at the end of its 624 words.
    loaded = not modules[1] and sys.modules.get("numpy.random")
    is_drawn = loaded and loaded.get_state()[2] < 623
    if is_drawn or any(_state(thing) != state for thing, state in before):
        warn("the function drew from np.random or random, once for all items; draw from k instead")
    return returned
