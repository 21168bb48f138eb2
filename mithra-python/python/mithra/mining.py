"""Clustering, maps of data in a few dimensions, and alignment.

The estimators have scikit-learn's methods, and work in its pipelines, but do not need it. Each
takes an array with a row for each point, or a data frame. A fit has the same bits on any backend.
"""

from __future__ import annotations

import inspect
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from mithra import _columns, _native
from mithra._backends import Backend
from mithra._checks import U32, Floats, floats, number, text, whole
from mithra._errors import Error, described, invalid, warn
from mithra._results import Result
from mithra._running import Progress, Running, Saved, interrupted

__all__ = ["GTM", "MDS", "Alignment", "KMeans", "NotFitted", "align"]


class NotFitted(Error, ValueError, AttributeError):
    """An estimator is used before its `fit`."""


def _points(given: Any) -> tuple[Any, list[str] | None]:
    """Contiguous rows in f64 or f32, and the names of any columns."""
    names = None
    if _columns.library(given) or isinstance(given, dict) or type(given).__name__ == "MaskedArray":
        table = _columns.Columns(given)
        all_of = [_columns.numbers(table.field(i), own) for i, own in enumerate(table.columns)]
        given = np.stack(all_of, axis=1)
        if table.names and all(isinstance(name, str) for name in table.names):
            names = table.names
    if not (isinstance(given, np.ndarray) and given.dtype.kind == "f"):
        given = floats("X", given, None)
    if given.ndim != 2 or 0 in given.shape:
        rule = "it must have a row for each point, and a column for each coordinate"
        raise invalid("the shape of X", given.shape, rule)
    return np.require(
        given, np.float32 if given.itemsize == 4 else np.float64, ["C", "A", "E"]
    ), names


def _optional(field: str, value: Any) -> float | None:
    return None if value is None else number(field, value)


class _Estimator:
    backend: Backend | None
    progress: Progress
    checkpoint: Saved
    max_iter: int

    #: The rounds that were run, and whether they converged before `max_iter`.
    n_iter_: int
    converged_: bool
    n_features_in_: int

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        """The arguments that it was made with."""
        return {name: getattr(self, name) for name in inspect.signature(type(self)).parameters}

    def set_params(self, **parameters: Any) -> Self:
        """Changes some of those."""
        for name, value in parameters.items():
            if name not in self.get_params():
                raise invalid("parameter", name, f"it must be one of {list(self.get_params())}")
            setattr(self, name, value)
        return self

    def __repr__(self) -> str:
        own = inspect.signature(type(self)).parameters
        given = [(n, x) for n, x in self.get_params().items() if repr(x) != repr(own[n].default)]
        return f"{type(self).__name__}({', '.join(f'{name}={x!r}' for name, x in given)})"

    def __sklearn_tags__(self) -> Any:
        from sklearn.utils import Tags, TargetTags, TransformerTags

        kind = "clusterer" if isinstance(self, KMeans) else None
        tags = Tags(kind, TargetTags(required=False), TransformerTags())
        tags.input_tags.pairwise = getattr(self, "dissimilarity", None) == "precomputed"
        return tags

    def _running(self, unit: str = "points", checkpoint: Saved = None) -> Running:
        return Running(self.backend, self.progress, unit, checkpoint)

    def _fit(self, fit: Any, given: Any, *method: Any) -> tuple[Any, Any, BaseException | None]:
        """The points, what the library found, and any interrupt that is yet to be raised."""
        points, names = _points(given)
        with self._running("rounds", self.checkpoint) as settings:
            found, raised = fit(settings, points, (whole("max_iter", self.max_iter), *method))
        if found is None:
            raise raised
        self.n_features_in_ = points.shape[1]
        vars(self).pop("feature_names_in_", None)
        if names:
            self.feature_names_in_ = np.array(names, object)
        return points, found, raised

    def _ended(self, fitted: tuple[Any, ...], raised: BaseException | None) -> None:
        self.n_iter_, self.converged_ = fitted[2:]
        if raised:
            interrupted(raised, lambda: self)
        if not self.converged_ and getattr(self, "tol", 1) != 0:
            warn(f"the fit did not converge in {self.n_iter_} rounds; raise max_iter")

    def _new_points(self, given: Any) -> Any:
        if not hasattr(self, "n_iter_"):
            raise NotFitted(f"this {type(self).__name__} has not been fitted; call fit first")
        points, names = _points(given)
        fitted = list(getattr(self, "feature_names_in_", ()))
        if names and fitted and names != fitted:
            raise invalid("the list of X's columns", names, f"it must be {fitted}, as in the fit")
        if points.shape[1] != self.n_features_in_:
            rule = f"it must be {self.n_features_in_}, as in the fit"
            raise invalid("the number of X's columns", points.shape[1], rule)
        return points

    def _nearest(self, given: Any, centres: Any) -> np.ndarray[Any, np.dtype[np.int32]]:
        points = self._new_points(given)
        with self._running() as settings:
            return _native.assign(settings, points, floats("the centres", centres, 2)).view(
                np.int32
            )


class KMeans(_Estimator):
    """Lloyd's k-means, in the precision of the points. It has converged when no centre moves.

    `init` is "k-means++", which is greedy and is seeded by `random_state`, or an array of centres.
    There is one start, and a seed of None is 0, so that a fit can be repeated.
    """

    cluster_centers_: Floats
    labels_: np.ndarray[Any, np.dtype[np.int32]]
    #: The sum of the squared distances from the points to their centres.
    inertia_: float

    def __init__(
        self,
        n_clusters: int = 8,
        *,
        init: str | ArrayLike = "k-means++",
        max_iter: int = 300,
        random_state: int | None = 0,
        backend: Backend | None = None,
        checkpoint: Saved = None,
        progress: Progress = None,
    ) -> None:
        self.n_clusters, self.init, self.max_iter = n_clusters, init, max_iter
        self.random_state, self.backend = random_state, backend
        self.checkpoint, self.progress = checkpoint, progress

    def fit(self, X: ArrayLike, y: object = None) -> Self:
        """Finds the clusters."""
        k, start = whole("n_clusters", self.n_clusters, 1, 2**24), None
        if not isinstance(self.init, str):
            start = floats("init", self.init, 2).tolist()
            whole("the number of centres in init", len(start), k, k)
        elif self.init != "k-means++":
            raise invalid("init", self.init, 'it must be "k-means++" or an array of centres')
        seed = whole("random_state", self.random_state or 0)
        points, fitted, raised = self._fit(_native.fit_kmeans, X, k, seed, start)
        self.cluster_centers_, self.inertia_ = np.array(fitted[0]), fitted[1]
        vars(self).pop("labels_", None)
        self._ended(fitted, raised)
        self.labels_ = self.predict(points)
        return self

    def predict(self, X: ArrayLike) -> np.ndarray[Any, np.dtype[np.int32]]:
        """The number of the centre that is nearest to each point."""
        return self._nearest(X, getattr(self, "cluster_centers_", None))

    def transform(self, X: ArrayLike) -> Floats:
        """The distance from each point to each centre."""
        points, centres = self._new_points(X), floats("the centres", self.cluster_centers_, 2)
        with self._running() as settings:
            return _native.distances(settings, points, centres).reshape(len(points), -1)

    def score(self, X: ArrayLike, y: object = None) -> float:
        """Minus the sum of the squared distances from these points to their nearest centres."""
        return -float(np.square(self.transform(X).min(axis=1)).sum())

    def fit_predict(self, X: ArrayLike, y: object = None) -> np.ndarray[Any, np.dtype[np.int32]]:
        """`fit`, and then `labels_`."""
        return self.fit(X).labels_

    def fit_transform(self, X: ArrayLike, y: object = None) -> Floats:
        """`fit`, and then `transform`."""
        return self.fit(X).transform(X)


class MDS(_Estimator):
    """Metric multidimensional scaling by SMACOF, started by classical scaling or at `init`.

    X has points, or their matrix if `dissimilarity` is "precomputed". With a `sample`, only so many
    points are fitted and the rest are interpolated, so that millions can be placed. The fit has
    converged when a round lowers the stress by no more than the share `tol`.
    """

    embedding_: Floats
    #: The sum over fitted pairs of the squared difference between distance and dissimilarity.
    stress_: float

    def __init__(
        self,
        n_components: int = 2,
        *,
        dissimilarity: str = "euclidean",
        init: ArrayLike | None = None,
        max_iter: int = 300,
        tol: float = 1e-6,
        sample: int | None = None,
        random_state: int | None = 0,
        backend: Backend | None = None,
        checkpoint: Saved = None,
        progress: Progress = None,
    ) -> None:
        self.n_components, self.dissimilarity, self.init = n_components, dissimilarity, init
        self.max_iter, self.tol, self.sample = max_iter, tol, sample
        self.random_state, self.backend = random_state, backend
        self.checkpoint, self.progress = checkpoint, progress

    def fit(self, X: ArrayLike, y: object = None) -> Self:
        """Finds the positions."""
        if text("dissimilarity", self.dissimilarity) not in ("euclidean", "precomputed"):
            rule = 'it must be "euclidean" or "precomputed"'
            raise invalid("dissimilarity", self.dissimilarity, rule)
        is_matrix, sample = self.dissimilarity == "precomputed", None
        if self.sample is not None:
            if is_matrix:
                raise invalid("sample", self.sample, "it needs points, and not their matrix")
            sample = whole("sample", self.sample, 1)
        start = None if self.init is None else floats("init", self.init, 2).tolist()
        dimensions = whole("n_components", self.n_components, 1, 1024)
        seed, tolerance = whole("random_state", self.random_state or 0), number("tol", self.tol)
        given = _points(X)[0].astype(float, copy=False) if is_matrix else X
        method = dimensions, tolerance, sample, seed, start, is_matrix
        points, (fitted, sampled), raised = self._fit(_native.fit_mds, given, *method)
        self._positions, self.stress_ = np.array(fitted[0]), fitted[1]
        self._fitted = None if is_matrix else np.array(sampled or points)
        vars(self).pop("embedding_", None)
        if not sampled:
            self.embedding_ = self._positions.copy()
        self._ended(fitted, raised)
        if sampled:
            self.embedding_ = self.transform(points)
        return self

    def transform(self, X: ArrayLike) -> Floats:
        """Places new points, or things by their dissimilarities to those that were fitted."""
        points = self._new_points(X)
        points = points.astype(float, copy=False) if self._fitted is None else points
        with self._running() as settings:
            placed = _native.place(settings, points, self._positions, self._fitted)
        return placed.reshape(len(points), -1)

    def fit_transform(self, X: ArrayLike, y: object = None) -> Floats:
        """`fit`, and then `embedding_`."""
        return self.fit(X).embedding_


class GTM(_Estimator):
    """The generative topographic mapping: a smooth sheet through the points, fitted by EM.

    The sheet has `latent_side` squared nodes, and more basis functions let it bend more. The fit
    has converged when a round changes the log-likelihood by no more than `tol` for each point.
    """

    #: Where each node lies among the points. The sheet's second coordinate runs fastest.
    nodes_: Floats
    #: One over the variance of each node's Gaussian.
    beta_: float
    log_likelihood_: float

    def __init__(
        self,
        latent_side: int = 16,
        basis_side: int = 4,
        *,
        basis_variance: float | None = None,
        regularisation: float | None = None,
        max_iter: int = 200,
        tol: float = 1e-5,
        backend: Backend | None = None,
        checkpoint: Saved = None,
        progress: Progress = None,
    ) -> None:
        self.latent_side, self.basis_side = latent_side, basis_side
        self.basis_variance, self.regularisation = basis_variance, regularisation
        self.max_iter, self.tol, self.backend = max_iter, tol, backend
        self.checkpoint, self.progress = checkpoint, progress

    def fit(self, X: ArrayLike, y: object = None) -> Self:
        """Finds the sheet."""
        method = (
            whole("latent_side", self.latent_side, 2, 256),
            whole("basis_side", self.basis_side, 2, 32),
            _optional("basis_variance", self.basis_variance),
            _optional("regularisation", self.regularisation),
            number("tol", self.tol),
        )
        _, (fitted, self.beta_), raised = self._fit(_native.fit_gtm, X, *method)
        self.nodes_, self.log_likelihood_ = np.array(fitted[0]), fitted[1]
        self._ended(fitted, raised)
        return self

    def transform(self, X: ArrayLike) -> Floats:
        """Each point's mean place on the sheet, from -1 to 1 along both sides."""
        points, nodes = self._new_points(X), floats("nodes_", self.nodes_, 2)
        with self._running() as settings:
            return _native.project(settings, points, nodes, self.beta_).reshape(-1, 2)

    def predict(self, X: ArrayLike) -> np.ndarray[Any, np.dtype[np.int32]]:
        """The number of each point's likeliest node."""
        return self._nearest(X, getattr(self, "nodes_", None))

    def fit_transform(self, X: ArrayLike, y: object = None) -> Floats:
        """`fit`, and then `transform`."""
        return self.fit(X).transform(X)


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
