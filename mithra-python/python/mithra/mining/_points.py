"""The estimators of points."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from mithra import _native
from mithra._backends import Backend
from mithra._checks import Floats, floats, number, text, whole
from mithra._errors import invalid
from mithra._running import Progress, Saved
from mithra.mining._estimator import Estimator, optional
from mithra.mining._rows import points_of
from mithra.mining._view import View


class _OnPoints(Estimator):
    n_features_in_: int

    def _fit(self, fit: Any, given: Any, *method: Any) -> tuple[Any, Any, BaseException | None]:
        """The points, what the library found, and any interrupt that is yet to be raised."""
        points, names = points_of(given)
        found, raised = self._run(fit, points, *method)
        self.n_features_in_ = points.shape[1]
        vars(self).pop("feature_names_in_", None)
        if names:
            self.feature_names_in_ = np.array(names, object)
        return points, found, raised

    def _new_points(self, given: Any) -> Any:
        self._check_fitted()
        points, names = points_of(given)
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


class KMeans(_OnPoints):
    """Lloyd's k-means, in the precision of the points. It has converged when no centre moves.

    `init` is "k-means++", which is greedy and is seeded by `random_state`, or an array of centres.
    There is one start, and a seed of None is 0, so that a fit can be repeated. `anneal` starts by
    deterministic annealing instead, which is slower and finds better clusters. `max_iter` is 300 by
    default, or with it 20,000.
    """

    _kind, _objective = "clusterer", "inertia"

    cluster_centers_: Floats
    labels_: np.ndarray[Any, np.dtype[np.int32]]
    #: The sum of the squared distances from the points to their centres.
    inertia_: float

    def __init__(
        self,
        n_clusters: int = 8,
        *,
        init: str | ArrayLike = "k-means++",
        anneal: bool = False,
        max_iter: int | None = None,
        random_state: int | None = 0,
        backend: Backend | None = None,
        checkpoint: Saved = None,
        progress: Progress = None,
    ) -> None:
        self.n_clusters, self.init, self.max_iter = n_clusters, init, max_iter
        self.anneal, self.random_state, self.backend = anneal, random_state, backend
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
        points, fitted, raised = self._fit(_native.fit_kmeans, X, bool(self.anneal), k, seed, start)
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

    def view(self, X: ArrayLike, labels: Iterable[object] | None = None) -> View:
        """The points, coloured by their nearest centres."""
        return self._view("k-means", X, [f"cluster {n}" for n in self.predict(X)], labels)


class MDS(_OnPoints):
    """Metric multidimensional scaling by SMACOF, started by classical scaling or at `init`.

    X has points, or their matrix if `dissimilarity` is "precomputed". With a `sample`, only so many
    points are fitted and the rest are interpolated, so that millions can be placed. The fit has
    converged when a round lowers the stress by no more than the share `tol`. `anneal` goes on from
    there by deterministic annealing. `max_iter` is 300 by default, or with it 20,000.
    """

    _objective = "raw stress"

    embedding_: Floats
    #: The sum over fitted pairs of the squared difference between distance and dissimilarity.
    stress_: float

    def __init__(
        self,
        n_components: int = 2,
        *,
        dissimilarity: str = "euclidean",
        init: ArrayLike | None = None,
        anneal: bool = False,
        max_iter: int | None = None,
        tol: float = 1e-6,
        sample: int | None = None,
        random_state: int | None = 0,
        backend: Backend | None = None,
        checkpoint: Saved = None,
        progress: Progress = None,
    ) -> None:
        self.n_components, self.dissimilarity, self.init = n_components, dissimilarity, init
        self.anneal, self.max_iter, self.tol, self.sample = anneal, max_iter, tol, sample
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
        given = points_of(X)[0].astype(float, copy=False) if is_matrix else X
        method = bool(self.anneal), dimensions, tolerance, sample, seed, start, is_matrix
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

    def view(self, X: ArrayLike | None = None, labels: Iterable[object] | None = None) -> View:
        """The fitted points, or else those of X, coloured by their labels."""
        self._check_fitted()
        return self._view("MDS", self.embedding_ if X is None else self.transform(X), None, labels)


class GTM(_OnPoints):
    """The generative topographic mapping: a smooth sheet through the points, fitted by EM.

    The sheet has `latent_side` squared nodes, and more basis functions let it bend more. The fit
    has converged when a round changes the log-likelihood by no more than `tol` for each point.
    """

    _objective = "log-likelihood"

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
            optional("basis_variance", self.basis_variance),
            optional("regularisation", self.regularisation),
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

    def view(self, X: ArrayLike, labels: Iterable[object] | None = None) -> View:
        """The points' places on the sheet, coloured by their labels."""
        return self._view("GTM", self.transform(X), None, labels)
