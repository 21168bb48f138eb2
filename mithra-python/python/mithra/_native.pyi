"""The library, as the package calls it. Nothing here is for users."""

from collections.abc import Callable, Sequence
from typing import Any, Self, TypeAlias, final

import numpy as np

_Floats: TypeAlias = np.ndarray[Any, np.dtype[np.float64]]
_Points: TypeAlias = np.ndarray[Any, np.dtype[np.floating[Any]]]
# A backend, what shows progress, and a checkpoint.
_Settings: TypeAlias = tuple[Any, Any, Any]
# Any paths, and any tolerance with whether it is relative.
_Goal: TypeAlias = tuple[int | None, tuple[float, bool] | None]
# What a run had when it ended, and the exception that ended it early.
_Ended: TypeAlias = tuple[Any, BaseException | None]
# A mean, its standard error and half its interval.
_Triple: TypeAlias = tuple[float, float, float]

__all__ = [
    "VERSION",
    "Aggregator",
    "Corpus",
    "Handle",
    "Job",
    "Kernel",
    "MarketData",
    "Model",
    "Pricing",
    "Product",
    "Simulation",
    "align",
    "assign",
    "call",
    "closed_form",
    "describe_backend",
    "distances",
    "fit_gtm",
    "fit_kmeans",
    "fit_lda",
    "fit_mds",
    "implied_volatility",
    "mixtures",
    "multilevel",
    "perplexity",
    "place",
    "price_book",
    "project",
    "tail_risk",
    "view",
]

VERSION: str

@final
class Corpus:
    @staticmethod
    def of_texts(texts: list[str]) -> Corpus: ...
    @staticmethod
    def of_counts(
        words: list[str],
        starts: list[int],
        places: np.ndarray[Any, np.dtype[np.uint64]],
        counts: _Floats,
    ) -> Corpus: ...
    def words(self) -> list[str]: ...

@final
class Handle:
    @property
    def kind(self) -> str: ...

def call(receiver: str, name: str, arguments: Sequence[object]) -> Any: ...
def describe_backend(backend: tuple[str, int | None]) -> list[str]: ...

@final
class Kernel:
    def __new__(cls, function: Callable[..., Any]) -> Self: ...
    @staticmethod
    def from_json(text: str) -> Kernel: ...
    def to_json(self) -> str: ...
    def bound(
        self,
        seed: int,
        precision: str,
        numbers: Sequence[tuple[str, float]],
        tables: Sequence[tuple[str, _Floats]],
    ) -> Kernel: ...
    def evaluate(self, path: int) -> list[float]: ...
    def listing(self) -> str: ...
    def settings(self) -> tuple[int, str]: ...
    def parameters(self) -> list[tuple[str, float]]: ...
    def tables(self) -> list[tuple[str, list[float]]]: ...
    def integer_columns(self) -> list[bool]: ...
    def integer_outputs(self) -> list[bool]: ...

@final
class Aggregator:
    def __new__(
        cls, name: str, outputs: tuple[int, int, bool], settings: Sequence[object]
    ) -> Self: ...

@final
class Job:
    def __new__(
        cls,
        kernel: Kernel,
        aggregator: Aggregator,
        is_associative: bool,
        range: tuple[int, int],
        columns: tuple[list[np.ndarray[Any, Any]], int] | None,
    ) -> Self: ...
    def leaf(self) -> int: ...
    def run(
        self, settings: _Settings, kept: bytes | None
    ) -> tuple[Any, bytes | None, BaseException | None]: ...
    def run_part(
        self, settings: _Settings, start: int, end: int
    ) -> tuple[bytes | None, BaseException | None]: ...
    def merge(self, settings: _Settings, parts: Sequence[bytes]) -> bytes: ...
    def output(self, settings: _Settings, kept: bytes, whole: bool) -> Any: ...
    @staticmethod
    def gaps(kept: bytes, end: int) -> list[tuple[int, int]]: ...

@final
class Simulation:
    def __new__(cls, kernel: Kernel, settings: object) -> Self: ...
    def run(self, settings: _Settings, wanted: _Goal) -> _Ended: ...
    def plan(self, settings: _Settings, paths: int, shards: int) -> str: ...
    def map(self, settings: _Settings, plan: str) -> str: ...
    def reduce(self, settings: _Settings, lines: str) -> Any: ...

def multilevel(
    settings: _Settings, levels: Callable[[int], list[Kernel]], finest: int, wanted: _Goal
) -> _Ended: ...
def tail_risk(
    settings: _Settings, loss: Kernel, confidence: float, paths: int
) -> tuple[float, tuple[float, float], _Triple, list[str]]: ...

@final
class Model:
    def __new__(cls, name: str, terms: Sequence[object]) -> Self: ...

@final
class Product:
    def __new__(cls, name: str, terms: Sequence[object]) -> Self: ...

@final
class Pricing:
    def __new__(cls, settings: Sequence[object]) -> Self: ...
    def run(self, settings: _Settings, wanted: _Goal) -> _Ended: ...
    def simulation(self, settings: _Settings, more: Sequence[object]) -> Simulation: ...
    def ladder(
        self, settings: _Settings, scenarios: Sequence[Sequence[float]], paths: int
    ) -> list[tuple[_Triple, _Triple]]: ...
    def exposures(
        self, settings: _Settings, dates: Sequence[_Floats], confidence: float, paths: int
    ) -> list[tuple[float, _Triple, float, tuple[float, float]]]: ...

def closed_form(model: Model, option: Sequence[object]) -> list[float]: ...
def implied_volatility(model: Model, option: Sequence[object], price: float) -> float: ...

@final
class MarketData:
    def __new__(cls, input: Sequence[object]) -> Self: ...
    @property
    def text(self) -> str: ...
    def valuation(self) -> str: ...
    def underlyings(self) -> list[str]: ...
    def years(self, date: str) -> float: ...
    def model(self, underlyings: Sequence[str]) -> Model: ...
    def pillars(self, risk: str, underlying: str) -> list[str]: ...

def price_book(settings: _Settings, book: Sequence[object], method: Sequence[object]) -> _Ended: ...
def fit_kmeans(settings: _Settings, points: _Points, method: Sequence[object]) -> _Ended: ...
def fit_mds(settings: _Settings, given: _Points, method: Sequence[object]) -> _Ended: ...
def fit_gtm(settings: _Settings, points: _Points, method: Sequence[object]) -> _Ended: ...
def fit_lda(settings: _Settings, corpus: Corpus, method: Sequence[object]) -> _Ended: ...
def mixtures(
    settings: _Settings, corpus: Corpus, fitted: tuple[list[str], _Floats, float]
) -> _Floats: ...
def perplexity(
    settings: _Settings, corpus: Corpus, fitted: tuple[list[str], _Floats, float]
) -> float: ...
def view(
    settings: _Settings,
    title: str,
    points: _Floats,
    groups: list[str],
    labels: list[str] | None,
    curve: tuple[str, list[tuple[int, float]]] | None,
) -> str: ...
def assign(
    settings: _Settings, points: _Points, centres: _Floats
) -> np.ndarray[Any, np.dtype[np.uint32]]: ...
def distances(settings: _Settings, points: _Points, centres: _Floats) -> _Floats: ...
def place(
    settings: _Settings, given: _Points, positions: _Floats, fitted: _Points | None
) -> _Floats: ...
def project(settings: _Settings, points: _Points, nodes: _Floats, beta: float) -> _Floats: ...
def align(
    settings: _Settings,
    sequences: Sequence[str],
    dna: tuple[int, int] | None,
    gaps: tuple[int | None, int | None],
) -> tuple[np.ndarray[Any, np.dtype[np.int64]], _Floats]: ...
