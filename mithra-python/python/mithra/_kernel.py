"""A Python function as a kernel: traced when it is first used, and then only given new values."""

from __future__ import annotations

import copyreg
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from mithra import _checks, _native
from mithra._declared import Declared, Key, Schema
from mithra._errors import described, invalid
from mithra._layout import VALUE, Layout
from mithra._operations import INTEGER, NUMBER
from mithra._tracer import Tracer
from mithra._tracing import REQUIRED, Floating, Signature, Trace, normalised, trace

copyreg.pickle(_native.Kernel, lambda own: (_from_json, (own.to_json(),)))

#: "f64" or "f32", or NumPy's type or dtype for either.
Precision = str | type | np.dtype[Any]

#: The traces that one function keeps, for different fixed values and types of column.
_KEPT = 64


def _from_json(text: str) -> _native.Kernel:
    return _native.Kernel.from_json(text)


class _Definition:
    """What all copies of a kernel share. One that was unpickled has a trace and no function."""

    def __init__(self, name: str, function: Any, traces: list[Trace]) -> None:
        self.name, self.function, self.traces = name, function, traces
        self.signature = None if traces else Signature(function, "the tracer, k")

    def trace_for(self, given: dict[str, Any], schema: Schema | None) -> Trace:
        for known in self.traces:
            if known.declared.serves(given, schema):
                return known
        function, signature = self.function, self.signature
        if function and signature:
            made = trace(lambda k: signature.call(function, k, k), Declared(given, schema))
            self.traces = [made, *self.traces[: _KEPT - 1]]
            return made
        if self.traces[0].declared.serves(given, schema and _Stored(self.traces[0], schema)):
            return self.traces[0]
        rule = "it has no function to trace again, so its tables and columns must keep their shapes"
        raise described("the kernel", "a stored program", rule)


class _Stored(NamedTuple):
    """A source as a stored program sees it: what that reads as a number may be of any type."""

    trace: Trace
    schema: Schema

    def kind(self, key: Key) -> str:
        own = self.schema.kind(key)
        return "number" if self.trace.declared.columns[key] == "number" else own


class Kernel:
    """A traced function, with values for its parameters, a seed and a precision.

    Calling it with keywords gives the same kernel with other parameters, and traces nothing:
    `call(vol=0.3)`. Within another kernel, `call(k, vol=x)` is the function itself.

    It pickles as its program, so the other side needs none of your code.
    """

    __slots__ = ("__dict__", "_definition", "_given", "_precision", "_seed")

    def __init__(self, function: Callable[..., Any]) -> None:
        name = getattr(function, "__name__", type(function).__name__)
        self._definition = _Definition(name, function, [])
        self._given: dict[str, Any] = {}
        self._seed, self._precision = 0, "f64"
        self.__doc__ = getattr(function, "__doc__", None)

    def _with(self, given: dict[str, Any], seed: int, precision: str) -> Kernel:
        twin = object.__new__(Kernel)
        twin._definition, twin._given = self._definition, given
        twin._seed, twin._precision = seed, precision
        return twin

    def __call__(self, *arguments: Any, **parameters: Any) -> Any:
        """The kernel with other parameters, or given a tracer what its function returns."""
        if arguments:
            function = self._definition.function
            if not (function and isinstance(arguments[0], Tracer)):
                rule = "give parameters by name, and run the kernel with mithra.estimate or a Job"
                raise invalid("the first argument", arguments[0], rule)
            return function(*arguments, **self._given | parameters)
        given = self._given.copy()
        for name, value in parameters.items():
            given[name] = normalised(name, value)
        return self._with(given, self._seed, self._precision)

    def with_seed(self, seed: int) -> Kernel:
        """The same kernel on another random stream. Different seeds share no draws."""
        return self._with(self._given, _checks.whole("seed", seed), self._precision)

    def with_precision(self, precision: Precision) -> Kernel:
        """The same kernel in "f64" or "f32", on the same random bits. Sums stay in f64."""
        return self._with(self._given, self._seed, precision_name(precision))

    def _bound(self, schema: Schema | None) -> tuple[Trace, _native.Kernel]:
        """Its trace for a source, and that with its own values."""
        given = self._given
        found = self._definition.trace_for(given, schema)
        declared, numbers, tables = found.declared, [], []
        for name, default in declared.numbers.items():
            value = given.get(name, default)
            if name in declared.whole:
                value = _checks.whole(name, value, -(2**53), 2**53)
            elif type(value) is int:
                _checks.exact(name, value)
            numbers.append((name, _checks.number(name, value)))
        for name, (default, traced) in declared.tables.items():
            if (values := given.get(name, default)) is not traced:
                tables.append((name, _checks.floats(name, values, None).ravel()))
        for name in given:
            if not (name in declared.numbers or name in declared.tables or name in declared.plain):
                names = [*declared.numbers, *declared.tables, *declared.plain]
                raise invalid("parameter", name, f"it must be one of {names}")
        return found, found.native.bound(self._seed, self._precision, numbers, tables)

    @property
    def parameters(self) -> dict[str, Any]:
        """The value of each of its parameters."""
        declared = self._bound(Floating())[0].declared
        names = [*declared.numbers, *declared.tables, *declared.plain]
        values = {name: self._given.get(name, declared.default(name)) for name in names}
        return {name: normalised(name, value) for name, value in values.items()}

    def evaluate(self, path: int = 0) -> Any:
        """What one path gives, on any backend."""
        found, native = self._bound(None)
        values = native.evaluate(_checks.whole("path", path))
        typed = (own if of else bool(own) for own, of in zip(values, found.kinds, strict=True))
        return found.layout.build(typed, lambda all_of, shape: np.reshape(all_of, shape))

    def listing(self) -> str:
        """Its program as text: a line for each step, with the line of yours that made it."""
        return self._bound(Floating())[1].listing()

    def to_json(self) -> str:
        """Its program, parameters, seed and precision, as Rust's `Kernel` reads them with serde.

        Its columns are numbered in the order in which the function asks for them.
        """
        return self._bound(Floating())[1].to_json()

    @staticmethod
    def from_json(text: str) -> Kernel:
        """A kernel that Rust or `to_json` has stored. It reads a source's columns by position."""
        native, declared = _from_json(_checks.text("text", text)), Declared({}, None)
        declared.numbers = dict(native.parameters())
        declared.tables = {name: (own := np.array(all_of), own) for name, all_of in native.tables()}
        kinds = ("number", "integer")
        declared.columns = {(None, i): kinds[own] for i, own in enumerate(native.integer_columns())}
        outputs = tuple(INTEGER if own else NUMBER for own in native.integer_outputs())
        layout = (
            VALUE if len(outputs) == 1 else Layout(tuple, len(outputs), (VALUE,) * len(outputs))
        )
        return _stored("stored", Trace(native, declared, layout, outputs))

    def _portable(self, schema: Schema | None) -> Kernel:
        """Its program for a source, without its function or what was fixed in it."""
        found, native = self._bound(schema)
        old, new, given = found.declared, Declared({}, None), self._given
        new.columns, new.whole = old.columns, old.whole
        for name in old.numbers:
            if name not in old.fixed:
                new.numbers[name] = given.get(name, old.default(name))
        for name in old.tables:
            if name not in old.fixed:
                new.tables[name] = (own := given.get(name, old.default(name)), own)
        return _stored(self._definition.name, found._replace(native=native, declared=new))

    def __reduce__(self) -> tuple[Any, ...]:
        definition = self._definition
        if definition.function is None:
            columns = definition.traces[0].declared.columns
            schema: Schema = _Known(columns)
        else:
            schema = Floating()
        return _stored, (definition.name, self._portable(schema)._definition.traces[0])

    def __copy__(self) -> Kernel:
        return self

    def __deepcopy__(self, memo: object) -> Kernel:
        return self

    def __repr__(self) -> str:
        signature, stored = self._definition.signature, self._definition.traces
        own = signature.defaults if signature else stored[0].declared.numbers

        def shown(name: str, value: Any) -> str:
            if isinstance(value, np.ndarray):
                return f"{name}=<array of shape {value.shape}>"
            return name if value is REQUIRED else f"{name}={value!r}"

        arguments = ", ".join(shown(*item) for item in (own | self._given).items())
        return (
            f"<Kernel {self._definition.name}({arguments}), seed {self._seed}, {self._precision}>"
        )


class _Known(NamedTuple):
    columns: dict[Key, str]

    def kind(self, key: Key) -> str:
        return self.columns[key]


def _stored(name: str, found: Trace) -> Kernel:
    made = object.__new__(Kernel)
    made._definition, made._given = _Definition(name, None, [found]), {}
    made._seed, made._precision = found.native.settings()
    return made


def precision_name(precision: Precision) -> str:
    """The library's name for "f64" or "f32", or for NumPy's."""
    names = {"f64": "f64", "float64": "f64", "float": "f64", "f32": "f32", "float32": "f32"}
    name = names.get(str(getattr(precision, "__name__", precision)))
    if name is None:
        raise invalid("precision", precision, 'it must be "f64" or "f32"')
    return name


def kernel(function: Callable[..., Any]) -> Kernel:
    """Makes a function a kernel, which runs in SIMD, on GPUs and on clusters with the same bits.

    Its first argument is a `Tracer`. One with a default is a parameter if that is a number or an
    array, and one with none is a column. The function runs once, on traced values, when the kernel
    is first used. Whatever else it reads, such as a global, is then taken for a constant.
    """
    return function if isinstance(function, Kernel) else Kernel(function)
