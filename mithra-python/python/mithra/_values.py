"""Traced values: numbers, integers and conditions, and arrays of them."""

from __future__ import annotations

import sys
from collections.abc import Callable, Iterable
from contextvars import ContextVar
from typing import TYPE_CHECKING, Any, NoReturn, TypeAlias

import numpy as np

from mithra import _native
from mithra._errors import TraceError, untraceable

if TYPE_CHECKING:
    from mithra._tracer import Tracer

#: A traced value or a plain number, or an array of either.
Operand: TypeAlias = Any

#: The tracer of the function that is being traced.
TRACER: ContextVar[Tracer] = ContextVar("tracer")

#: The last refusal to be an index, with its frame's id and line. NumPy raises its own instead.
REFUSED_INDEX: ContextVar[tuple[TraceError, int, int]] = ContextVar("refused_index")

_OR_FIXED = ". If it comes from parameters alone, k.fixed(parameter) gives a plain value"


class Held:
    """Something in a trace."""

    __slots__ = ("_handle",)

    def __init__(self, handle: _native.Handle) -> None:
        self._handle = handle

    def __repr__(self) -> str:
        return f"<traced {type(self).__name__}>"

    def __reduce__(self) -> NoReturn:
        raise untraceable("a traced value cannot leave its trace; pickle the kernel instead")


def call(receiver: str, name: str, *arguments: object) -> Any:
    """Traces one of the library's operations."""
    return wrapped(_native.call(receiver, name, bare(arguments)))


#: The class for each kind of handle.
CLASSES: dict[str, Callable[[_native.Handle], Held]] = {}


def wrapped(made: Any) -> Any:
    """What the library has made, as Python's objects."""
    if isinstance(made, _native.Handle):
        return CLASSES[made.kind](made) if made.kind in CLASSES else made
    return [wrapped(part) for part in made] if isinstance(made, list | tuple) else made


def bare(given: Any) -> Any:
    """Python's objects, as the library takes them."""
    if isinstance(given, Held):
        return given._handle
    return [bare(part) for part in given] if isinstance(given, list | tuple) else given


def callback(function: Callable[..., Iterable[object]]) -> Callable[..., Any]:
    """A function that the library can call while it traces."""

    def called(*given: object) -> Any:
        try:
            return bare(list(function(*wrapped(given))))
        except IndexError as error:
            refusal, *place = REFUSED_INDEX.get((None, 0, 0))
            last = error.__traceback__
            while last and last.tb_next:
                last = last.tb_next
            if refusal and last and place == [id(last.tb_frame), last.tb_lineno]:
                raise refusal.with_traceback(error.__traceback__) from None
            raise

    return called


def _operator(ufunc: np.ufunc, reflected: bool = False) -> Callable[[Value, Operand], Any]:
    def method(self: Value, other: Operand) -> Any:
        plain = int, float, complex, np.number, np.bool_, list, tuple
        if not (isinstance(other, (Value, *plain)) or hasattr(other, "__array__")):
            return NotImplemented
        return _numpy.ufunc(ufunc, "__call__", (other, self) if reflected else (self, other), {})

    return method


class Value(Held):
    """A value in a kernel. What is done with it is recorded, to be run later for each item.

    It has Python's operators, and NumPy's ufuncs take it.
    """

    __slots__ = ("_fix",)

    def __init__(self, handle: _native.Handle) -> None:
        self._handle = handle
        # For a parameter: gives its value, and has the kernel traced again when that changes.
        self._fix: Callable[[], Any] | None = None

    __add__, __radd__ = _operator(np.add), _operator(np.add, True)
    __sub__, __rsub__ = _operator(np.subtract), _operator(np.subtract, True)
    __mul__, __rmul__ = _operator(np.multiply), _operator(np.multiply, True)
    __truediv__, __rtruediv__ = _operator(np.divide), _operator(np.divide, True)
    __floordiv__, __rfloordiv__ = _operator(np.floor_divide), _operator(np.floor_divide, True)
    __mod__, __rmod__ = _operator(np.remainder), _operator(np.remainder, True)
    __divmod__, __rdivmod__ = _operator(np.divmod), _operator(np.divmod, True)
    __pow__, __rpow__ = _operator(np.power), _operator(np.power, True)
    __and__, __rand__ = _operator(np.bitwise_and), _operator(np.bitwise_and, True)
    __or__, __ror__ = _operator(np.bitwise_or), _operator(np.bitwise_or, True)
    __xor__, __rxor__ = _operator(np.bitwise_xor), _operator(np.bitwise_xor, True)
    __lshift__, __rlshift__ = _operator(np.left_shift), _operator(np.left_shift, True)
    __rshift__, __rrshift__ = _operator(np.right_shift), _operator(np.right_shift, True)
    __lt__, __le__ = _operator(np.less), _operator(np.less_equal)
    __gt__, __ge__ = _operator(np.greater), _operator(np.greater_equal)

    def __eq__(self, other: Operand) -> Any:
        return _operator(np.equal)(self, other)

    def __ne__(self, other: Operand) -> Any:
        return _operator(np.not_equal)(self, other)

    def __neg__(self) -> Any:
        return np.negative(self)

    def __pos__(self) -> Any:
        return self

    def __abs__(self) -> Any:
        return np.absolute(self)

    def __invert__(self) -> Any:
        return np.invert(self)

    def __floor__(self) -> Any:
        return np.floor(self)

    def __ceil__(self) -> Any:
        return np.ceil(self)

    def __round__(self, digits: int | None = None) -> Any:
        return _functions.around(self, digits or 0)

    def __array_ufunc__(self, ufunc: np.ufunc, method: str, *inputs: Any, **kwargs: Any) -> Any:
        return _numpy.ufunc(ufunc, method, inputs, kwargs)

    def __array_function__(self, function: Any, types: Any, args: Any, named: Any) -> Any:
        return _functions.function(function, args, named)

    if TYPE_CHECKING:
        # So that NumPy's stubs take it.
        def __array__(self) -> np.ndarray[Any, Any]: ...

    else:

        def __getattr__(self, name: str) -> Any:
            # A ufunc on a plain array of objects, as `np.array([x, y])` is, calls each by name.
            if name not in _operations.UFUNCS:
                raise AttributeError(f"a traced {type(self).__name__} has no attribute {name!r}")
            return lambda *others: _operations.UFUNCS[name](self, *others)

    def __bool__(self) -> NoReturn:
        if sys._getframe(1).f_globals.get("__name__", "").startswith(("scipy", "numpy")):
            raise untraceable(
                "this function branches on its values, so it cannot be traced. Give NumPy "
                "mithra.array([...]) and not a list, and of SciPy use the ufuncs of scipy.special, "
                "such as ndtr for norm.cdf"
            )
        raise untraceable(
            "a traced value has no truth yet, so `if`, `while`, `and`, `or`, `not`, `max` and "
            "`min` cannot use it. Write np.where(condition, yes, no) or k.when for `if`, "
            "k.repeat_while for `while`, & | ~ for `and`, `or` and `not`, and np.maximum or "
            "np.minimum. An array of traced values is mithra.array([...])" + _OR_FIXED
        )

    def __float__(self) -> NoReturn:
        raise untraceable(
            "a traced value is no float yet. Use NumPy's functions and not those of `math`, and "
            "keep traced values in mithra.array([...]) and not in an array of floats" + _OR_FIXED
        )

    def __index__(self) -> int:
        if self._fix and isinstance(value := self._fix(), int):
            return value
        refusal = untraceable(
            "a traced value is no int yet, so it cannot be a count, or index a list or an array. "
            "Use x.astype(int) for `int`, k.repeat_while for `range`, and k.constant(array)[index] "
            "or a parameter that is an array for an index" + _OR_FIXED
        )
        frame = sys._getframe(1)
        REFUSED_INDEX.set((refusal, id(frame), frame.f_lineno))
        raise refusal

    def astype(self, dtype: Any) -> Any:
        """The value as a `float`, an `int` or a `bool`. An `int` is rounded toward zero."""
        kind = np.dtype(dtype).kind
        if kind not in "fib" or kind != "b" and np.dtype(dtype).itemsize < 8:
            raise untraceable(f"a traced value can be a float, an int or a bool, and no {dtype}")
        if kind == "i" and isinstance(self, Var):
            return call("number", "to_int", self)
        return call({"f": "number", "i": "integer", "b": "condition"}[kind], "itself", self)


class Var(Value):
    """A traced number, in the kernel's precision."""

    __slots__ = ()

    def frozen(self) -> Var:
        """The same number, which derivatives take for a constant."""
        return _var("frozen", self)

    def smooth_step(self, width: Operand) -> Var:
        """A step from 0 to 1 at zero, smoothed over about `width` so that it has a derivative."""
        return _var("smooth_step", self, width)

    def mul_add(self, factor: Operand, term: Operand) -> Var:
        """`self * factor + term`, rounded once."""
        return _var("mul_add", self, factor, term)

    def normal_cdf(self) -> Var:
        """The chance that a standard normal is below it."""
        return _var("normal_cdf", self)

    def inverse_normal(self) -> Var:
        """The quantile of a standard normal."""
        return _var("inverse_normal", self)

    def erf(self) -> Var:
        """The error function."""
        return _var("erf", self)

    def erfc(self) -> Var:
        """1 less the error function, without cancellation."""
        return _var("erfc", self)

    def ln_gamma(self) -> Var:
        """The logarithm of the magnitude of the gamma function."""
        return _var("ln_gamma", self)


def _var(name: str, *operands: Operand) -> Var:
    made: Var = _operations.number(name, *operands)
    return made


class Int(Value):
    """A traced integer of 64 bits, which wraps as NumPy's does. A divisor of 0 fails the item."""

    __slots__ = ()

    def shr_unsigned(self, by: Operand) -> Int:
        """A right shift that brings in zeros, as that of a `uint64` does."""
        made: Int = _operations.integer("shr_unsigned", self, by)
        return made

    def mul_high(self, other: Operand) -> Int:
        """The top 64 bits of the product, with both taken as `uint64`."""
        made: Int = _operations.integer("mul_high", self, other)
        return made


class Condition(Value):
    """A traced `bool`. Combine conditions with `&`, `|`, `^` and `~`."""

    __slots__ = ()

    def continuous(self) -> Condition:
        """Your promise that no output jumps where this changes, so that it has derivatives."""
        made: Condition = call("condition", "continuous", self)
        return made


CLASSES.update(number=Var, integer=Int, condition=Condition)


class Vars(np.ndarray[Any, np.dtype[np.object_]]):
    """An array of traced values. What is done with it is unrolled into the kernel."""

    def __array_ufunc__(self, ufunc: np.ufunc, method: str, *inputs: Any, **kwargs: Any) -> Any:
        return _numpy.ufunc(ufunc, method, inputs, kwargs)

    def __array_function__(self, function: Any, types: Any, args: Any, named: Any) -> Any:
        return _functions.function(function, args, named)

    def __getitem__(self, index: Any) -> Any:
        if isinstance(index, Vars):
            if any(isinstance(part, Condition) for part in index.flat):
                raise untraceable("a traced mask has no fixed length; write np.where(mask, v, 0)")
            return _numpy.each(self.__getitem__, index)
        if not any(isinstance(part, Value) for part in _axes(index)):
            return super().__getitem__(index)
        kept = _numpy.tracer().array(self.shape)
        kept[...] = self
        found = kept._load(index)
        if isinstance(found, np.ndarray):
            # It is a copy, so what was written to it would be lost.
            found.flags.writeable = False
        return found

    def __setitem__(self, index: Any, value: Any) -> None:
        is_mask = isinstance(index, Vars) and all(isinstance(p, Condition) for p in index.flat)
        if is_mask and index.shape == self.shape and not np.ndim(value):
            index, value = ..., np.where(index, value, self)
        if isinstance(index, Vars) or any(
            isinstance(part, Value) and not part._fix for part in _axes(index)
        ):
            raise untraceable("to write at a traced index, make the array with k.array(shape)")
        super().__setitem__(index, value)

    def argmax(self, axis: Any = None) -> Any:  # type: ignore[override]
        """The place of the first greatest value."""
        return np.argmax(self, axis)

    def argmin(self, axis: Any = None) -> Any:  # type: ignore[override]
        """The place of the first least value."""
        return np.argmin(self, axis)

    def astype(self, dtype: Any, *args: Any, **named: Any) -> Any:
        """Each value as a `float`, an `int` or a `bool`."""
        if np.dtype(dtype).kind == "O":
            return self.copy()
        convert = lambda x: x.astype(dtype) if isinstance(x, Value) else np.dtype(dtype).type(x)
        return _numpy.each(convert, self)


def _axes(index: Any) -> tuple[Any, ...]:
    return index if isinstance(index, tuple) else (index,)


def array(values: Any) -> Vars:
    """An array that can hold traced values, from a list of them or from an array of numbers."""
    return _numpy.objects(values).copy().view(Vars)


from mithra import _functions, _numpy, _operations
