"""Topics, annealing and views."""

import html
import json
import pickle
import re

import mithra
import numpy as np
import pytest
from mithra import mining
from scipy.special import digamma
from sklearn.decomposition import LatentDirichletAllocation
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.pipeline import make_pipeline


def documents(seed, count):
    rng = np.random.default_rng(seed)
    topics = (rng.choice(4, 60, p=rng.dirichlet([0.2] * 4)) for _ in range(count))
    return [" ".join(f"t{topic}w{rng.integers(20)}" for topic in own) for own in topics]


def scene(view):
    return json.loads(re.search('application/json">(.*?)</script>', view.html)[1])


def test_texts_and_their_counts_give_the_same_planted_topics():
    texts = documents(0, 200)
    lda = mining.LDA(4).fit(texts)
    stems = sorted("".join({word[:2] for word in top}) for top in lda.top_words(15))
    assert stems == ["t0", "t1", "t2", "t3"]
    counts = CountVectorizer().fit_transform(texts)
    for given in counts, counts.toarray(), counts.tocsc():
        assert np.array_equal(mining.LDA(4).fit(given).components_, lda.components_)
    piped = make_pipeline(CountVectorizer(), mining.LDA(4, backend=mithra.Cpu(threads=1)))
    assert np.array_equal(
        piped.fit_transform(texts), pickle.loads(pickle.dumps(lda)).transform(texts)
    )


def test_mixtures_and_perplexity_are_those_of_scikit_learn_on_the_same_topics():
    counts = CountVectorizer().fit_transform(documents(1, 300)).astype(float)
    fitted, held = counts[:200], counts[200:]
    ours, theirs = mining.LDA(4).fit(fitted), LatentDirichletAllocation(4, max_iter=1).fit(fitted)
    theirs.set_params(mean_change_tol=1e-9, max_doc_update_iter=10_000)
    weights = theirs.components_ = ours.components_
    theirs.exp_dirichlet_component_ = np.exp(digamma(weights) - digamma(weights.sum(1))[:, None])
    np.testing.assert_allclose(ours.transform(held), theirs.transform(held), atol=2e-3)
    # Its bound has a term for the topics too, which is all that an empty document leaves.
    bound = theirs.score(held) - theirs.score(np.zeros((1, held.shape[1])))
    assert ours.perplexity(held) == pytest.approx(np.exp(-bound / held.sum()), rel=1e-4)


@pytest.mark.parametrize(
    ("use", "message"),
    [
        (lambda: mining.LDA(2).fit("one text"), "X is a str"),
        (lambda: mining.LDA(2).fit(["a", None]), r"X\[1\]"),
        (lambda: mining.LDA(2).fit([[1, -1]]), "count in document 0 is -1"),
        (lambda: mining.LDA(2).fit([]), "documents is 0"),
        (lambda: mining.LDA(2).transform(["a"]), "not been fitted"),
        (lambda: mining.LDA(1).fit([[1, 2]]).transform([[1, 2, 3]]), "the 2 columns"),
        (lambda: mining.LDA(1).fit(["0 1"]).transform([[1, 2]]), "texts, as in the fit"),
        (lambda: mining.LDA(1).fit([["a", "b"], ["c"]]), "one text for each document"),
        (lambda: mining.LDA(1).fit([[1, 2]]).top_words(words=["a"]), "number of words is 1"),
        (lambda: mining.View([[1.0, 2.0]], labels=["a", "b"]), "labels is 2"),
        (lambda: mining.KMeans(1, init=[[0.0]], anneal=True).fit([[1.0]]), "annealing takes none"),
    ],
)
def test_mistakes_are_named(use, message):
    with pytest.raises(mithra.Error, match=message):
        use()


def test_annealing_beats_plain_starts():
    rng = np.random.default_rng(0)
    points = 12 * rng.random((40, 8))[(40 * rng.random(1500) ** 3).astype(int)]
    points += rng.normal(size=points.shape)
    plain = [mining.KMeans(40, random_state=seed).fit(points).inertia_ for seed in range(9)]
    assert mining.KMeans(40, anneal=True).fit(points).inertia_ < np.median(plain)
    start = rng.normal(size=(80, 2))
    plain, annealed = (
        mining.MDS(init=start, anneal=on, tol=1e-5).fit(points[:80]) for on in (False, True)
    )
    assert annealed.stress_ < plain.stress_


def test_each_fit_has_a_view_that_a_notebook_shows_in_a_sandbox(tmp_path):
    points = np.random.default_rng(0).normal(size=(60, 5))
    labels = ['"></iframe></script>', *range(59)]
    fits = mining.KMeans(3), mining.MDS(3, tol=1e-3), mining.GTM(4, 2, tol=1e-2), mining.LDA(3)
    for fit, dimensions in zip(fits, [3, 3, 2, 3], strict=True):
        given = documents(0, 60) if isinstance(fit, mining.LDA) else points
        view = fit.fit(given).view(given, labels)
        found = scene(view)
        assert (found["labels"], found["frame"]["dimensions"]) == ([*map(str, labels)], dimensions)
        assert [n for n, _ in found["objective"]["values"]] == [*range(1, fit.n_iter_ + 1)]
    framed = re.fullmatch(
        '<iframe sandbox="allow-scripts" [^<>]* srcdoc="([^"<>]*)"></iframe>', view._repr_html_()
    )
    view.save(tmp_path / "view.html")
    assert html.unescape(framed[1]) == (tmp_path / "view.html").read_text() == view.html


def test_columns_of_counts_can_be_named():
    assert mining.LDA(1).fit([[1, 5, 2]]).top_words(2, np.array(["a", "b", "c"])) == [["b", "c"]]
