"""Topics of documents."""

from collections.abc import Iterable
from typing import Any, Self

import numpy as np

from mithra import _native
from mithra._backends import Backend
from mithra._checks import Floats, floats, number, text, whole
from mithra._errors import described
from mithra._running import Progress, Saved
from mithra.mining._estimator import Estimator, optional
from mithra.mining._rows import points_of
from mithra.mining._view import View


def _corpus(given: Any) -> tuple[_native.Corpus, bool]:
    """The documents, and whether they came as texts. Columns with no names have their numbers."""
    if isinstance(given, str | bytes) or not isinstance(given, Iterable | np.ndarray):
        raise described("X", f"a {type(given).__name__}", "it must be texts, or a matrix of counts")
    source: Any = given
    names = None
    if hasattr(source, "tocsr"):
        sparse = source.tocsr()
        width, starts, places, counts = sparse.shape[1], sparse.indptr, sparse.indices, sparse.data
    else:
        if len(getattr(source, "shape", ())) != 2:
            source = list(source)
            if not source or isinstance(source[0], str):
                texts = [text(f"X[{i}]", each) for i, each in enumerate(source)]
                return _native.Corpus.of_texts(texts), True
        if isinstance(next(iter(np.asarray(source[:1], object).flat), None), str):
            rule = "it must have one text for each document, as a frame's column does, or counts"
            raise described("X", "rows of texts", rule)
        dense, names = points_of(source)
        rows, places = dense.nonzero()
        width, counts = dense.shape[1], dense[rows, places]
        starts = np.searchsorted(rows, np.arange(len(dense) + 1))
    words = names or [str(place) for place in range(width)]
    entries = places.astype(np.uint64), floats("X", counts, 1)
    return _native.Corpus.of_counts(words, starts.tolist(), *entries), False


class LDA(Estimator):
    """Latent Dirichlet allocation, by batch variational Bayes.

    X is texts, which are split into words of lower case, or a dense or sparse matrix with each
    document's counts. Both priors are 1 over the topics by default. The fit has converged when a
    round changes the perplexity by no more than the share `tol`.
    """

    _objective = "perplexity"

    #: For each topic, the largest first: each word's expected count in it, plus the prior.
    components_: Floats
    #: The words of those columns.
    words_: list[str]
    doc_topic_prior_: float
    #: That of the documents that were fitted.
    perplexity_: float

    def __init__(
        self,
        n_components: int = 10,
        *,
        doc_topic_prior: float | None = None,
        topic_word_prior: float | None = None,
        max_iter: int = 200,
        tol: float = 1e-3,
        random_state: int | None = 0,
        backend: Backend | None = None,
        checkpoint: Saved = None,
        progress: Progress = None,
    ) -> None:
        self.n_components, self.doc_topic_prior = n_components, doc_topic_prior
        self.topic_word_prior, self.max_iter, self.tol = topic_word_prior, max_iter, tol
        self.random_state, self.backend = random_state, backend
        self.checkpoint, self.progress = checkpoint, progress

    def fit(self, X: Any, y: object = None) -> Self:
        """Finds the topics."""
        topics = whole("n_components", self.n_components, 1, 1024)
        priors = (optional(n, getattr(self, n)) for n in ("doc_topic_prior", "topic_word_prior"))
        alpha, eta = (1 / topics if prior is None else prior for prior in priors)
        seed, (corpus, is_text) = whole("random_state", self.random_state or 0), _corpus(X)
        method = topics, alpha, eta, number("tol", self.tol), seed
        fitted, raised = self._run(_native.fit_lda, corpus, *method)
        self.components_, self.perplexity_ = np.array(fitted[0]), fitted[1]
        self.words_, self.doc_topic_prior_, self._is_text = corpus.words(), alpha, is_text
        self._ended(fitted, raised)
        return self

    def _use(self, method: Any, given: Any) -> Any:
        self._check_fitted()
        corpus, is_text = _corpus(given)
        if self._is_text and not is_text:
            raise described("X", "a matrix", "it must be texts, as in the fit")
        if not self._is_text and (is_text or corpus.words() != self.words_):
            rule = f"it must be a matrix with the {len(self.words_)} columns of the fit"
            raise described("X", "texts" if is_text else f"of {len(corpus.words())} columns", rule)
        fitted = self.words_, floats("components_", self.components_, 2), self.doc_topic_prior_
        with self._running("documents") as settings:
            return method(settings, corpus, fitted)

    def transform(self, X: Any) -> Floats:
        """The share of each topic in each document. Words that the fit did not meet are passed over."""
        mixtures: Floats = self._use(_native.mixtures, X)
        return mixtures.reshape(-1, len(self.components_))

    def fit_transform(self, X: Any, y: object = None) -> Floats:
        """`fit`, and then `transform`."""
        given = X if hasattr(X, "shape") or isinstance(X, str | bytes) else list(X)
        return self.fit(given).transform(given)

    def perplexity(self, X: Any) -> float:
        """That of these documents, from the variational bound. Lower is better."""
        return float(self._use(_native.perplexity, X))

    def score(self, X: Any, y: object = None) -> float:
        """That bound on the log-likelihood, for each word. Higher is better."""
        return -float(np.log(self.perplexity(X)))

    def top_words(self, count: int = 10, words: Iterable[str] | None = None) -> list[list[str]]:
        """The likeliest words of each topic. `words` names the columns of a matrix of counts."""
        self._check_fitted()
        names, columns = self.words_ if words is None else list(map(str, words)), len(self.words_)
        whole("the number of words", len(names), columns, columns)
        order = np.argsort(-self.components_, kind="stable")[:, : whole("count", count)]
        return [[names[place] for place in topic] for topic in order]

    def view(self, X: Any, labels: Iterable[object] | None = None) -> View:
        """The documents by their mixtures, coloured by their main topics."""
        mixtures, top = self.transform(X), self.top_words(3)
        groups = [f"{n}: {' '.join(top[n])}" for n in mixtures.argmax(axis=1)]
        return self._view("Topics", mixtures, groups, labels)
