"""What every estimator has."""

from __future__ import annotations

import inspect
from typing import Any, Self

import numpy as np

from mithra._backends import Backend
from mithra._checks import Floats, number, whole
from mithra._errors import Error, invalid, warn
from mithra._running import Progress, Running, Saved, interrupted
from mithra.mining._view import View


class NotFitted(Error, ValueError, AttributeError):
    """An estimator is used before its `fit`."""


class Estimator:
    """The methods that scikit-learn expects, and the rounds of a fit."""

    #: Its kind in scikit-learn, and the name of what its fit lowers or raises.
    _kind: str | None = None
    _objective: str

    backend: Backend | None
    progress: Progress
    checkpoint: Saved
    max_iter: int | None

    #: The rounds that were run, and whether they converged before `max_iter`.
    n_iter_: int
    converged_: bool
    #: A row for each round that this fit ran, with its number and the objective after it.
    curve_: Floats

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

        tags = Tags(self._kind, TargetTags(required=False), TransformerTags())
        tags.input_tags.pairwise = getattr(self, "dissimilarity", None) == "precomputed"
        return tags

    def _running(self, unit: str = "points", checkpoint: Saved = None) -> Running:
        return Running(self.backend, self.progress, unit, checkpoint)

    def _run(self, fit: Any, given: Any, *method: Any) -> tuple[Any, BaseException | None]:
        """What the library found, and any interrupt that is yet to be raised."""
        usual = 20_000 if getattr(self, "anneal", False) else 300
        most = whole("max_iter", usual if self.max_iter is None else self.max_iter)
        with self._running("rounds", self.checkpoint) as settings:
            found, raised = fit(settings, given, (most, *method))
        if found is None:
            raise raised
        return found, raised

    def _ended(self, fitted: tuple[Any, ...], raised: BaseException | None) -> None:
        self.n_iter_, self.converged_ = fitted[2:4]
        self.curve_ = np.array(fitted[4], float).reshape(-1, 2)
        if raised:
            interrupted(raised, lambda: self)
        if not self.converged_ and getattr(self, "tol", 1) != 0:
            warn(f"the fit did not converge in {self.n_iter_} rounds; raise max_iter")

    def _check_fitted(self) -> None:
        if not hasattr(self, "n_iter_"):
            raise NotFitted(f"this {type(self).__name__} has not been fitted; call fit first")

    def _view(self, title: str, points: Any, groups: Any, labels: Any) -> View:
        curve = self._objective, getattr(self, "curve_", [])
        return View(points, groups, labels, title=title, objective=curve)


def optional(field: str, value: Any) -> float | None:
    return None if value is None else number(field, value)
