"""Documents with planted topics, scikit-learn and tomotopy fitting them, and one score for all.

topics.py write FOLDER                       makes fit.txt, held.txt and the planted model
topics.py scikit-learn|tomotopy FOLDER STEPS   prints the time of a fit, and its score
topics.py score FOLDER MODEL                 prints the score of a model that mithra saved

The score is the held-out perplexity by document completion: a mixture is estimated from every other
word of a document, and the rest are predicted from it. It needs only each topic's shares of the words.
"""

import json
import os
import sys
import time
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

TOPICS, WORDS, FITTED, HELD, LENGTH = 20, 10_000, 20_000, 1000, 120
PRIOR = 1 / TOPICS
Model = tuple[list[str], NDArray[np.float64]]


def write(folder: Path) -> None:
    """The topics are of uneven sizes, and lean on one vocabulary that follows Zipf's law."""
    rng = np.random.default_rng(0)
    shares = rng.gamma(0.1, size=(TOPICS, WORDS)) / (np.arange(WORDS) + 30)
    shares /= shares.sum(axis=1, keepdims=True)
    mixtures = rng.dirichlet(0.1 * np.exp(rng.normal(0, 0.5, TOPICS)), FITTED + HELD)
    words, lines = np.array([f"w{n}" for n in range(WORDS)]), []
    for mixture in mixtures:
        sums = np.cumsum(mixture @ shares)
        drawn = np.searchsorted(sums, sums[-1] * rng.random(10 + rng.poisson(LENGTH - 10)))
        lines.append(" ".join(words[drawn]) + "\n")
    (folder / "fit.txt").write_text("".join(lines[:FITTED]))
    (folder / "held.txt").write_text("".join(lines[FITTED:]))
    planted = {"words": words.tolist(), "weights": shares.tolist()}
    (folder / "planted.json").write_text(json.dumps({"model": planted}))


def score(folder: Path, model: Model) -> float:
    seen = set((folder / "fit.txt").read_text().split())
    places = {word: place for place, word in enumerate(model[0]) if word in seen}
    shares = model[1] / model[1].sum(axis=1, keepdims=True)
    logs = []
    for line in (folder / "held.txt").read_text().splitlines():
        words = [places[word] for word in line.split() if word in places]
        given, mixture = shares[:, words[::2]], np.ones(len(shares))
        for _ in range(100):
            mixture = PRIOR + mixture * (given @ (1 / (mixture @ given)))
        logs.append(np.log(mixture @ shares[:, words[1::2]] / mixture.sum()))
    return float(np.exp(-np.concatenate(logs).mean()))


def with_scikit_learn(lines: list[str], passes: int) -> tuple[float, Model]:
    from sklearn.decomposition import LatentDirichletAllocation
    from sklearn.feature_extraction.text import CountVectorizer

    counts = (vectoriser := CountVectorizer(analyzer=str.split)).fit_transform(lines)
    lda = LatentDirichletAllocation(TOPICS, max_iter=passes, n_jobs=-1, random_state=0)
    start = time.perf_counter()
    lda.fit(counts)
    return time.perf_counter() - start, (list(vectoriser.get_feature_names_out()), lda.components_)


def with_tomotopy(lines: list[str], sweeps: int) -> tuple[float, Model]:
    import tomotopy

    lda = tomotopy.LDAModel(k=TOPICS, alpha=PRIOR, eta=PRIOR, seed=0)
    lda.optim_interval = 0
    for line in lines:
        lda.add_doc(line.split())
    start = time.perf_counter()
    lda.train(sweeps, workers=os.cpu_count())
    seconds = time.perf_counter() - start
    shares = np.array([lda.get_topic_word_dist(topic) for topic in range(TOPICS)], float)
    return seconds, (list(lda.used_vocabs), shares)


def main() -> None:
    verb, folder = sys.argv[1], Path(sys.argv[2])
    if verb == "write":
        write(folder)
    elif verb == "score":
        saved = json.loads(Path(sys.argv[3]).read_text())["model"]
        print(json.dumps({"score": score(folder, (saved["words"], np.array(saved["weights"])))}))
    else:
        fit = {"scikit-learn": with_scikit_learn, "tomotopy": with_tomotopy}[verb]
        seconds, model = fit((folder / "fit.txt").read_text().splitlines(), int(sys.argv[3]))
        print(json.dumps({"seconds": seconds, "score": score(folder, model)}))


if __name__ == "__main__":
    main()
