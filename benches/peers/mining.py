"""scikit-learn and parasail. Usage: mining.py float64 | float32 | smacof | short | long"""

import json
import sys
import time
from collections.abc import Callable

import numpy as np
import parasail
from sklearn import cluster, manifold, metrics

RNG = np.random.default_rng(0)


def seconds(run: Callable[[], object]) -> float:
    """The time of one run, after a warm-up."""
    run()
    start = time.perf_counter()
    run()
    return time.perf_counter() - start


def kmeans(dtype: str) -> float:
    points = RNG.random((1_000_000, 16)).astype(dtype)
    model = cluster.KMeans(64, init=points[:64], n_init=1, max_iter=20, tol=0, algorithm="lloyd")
    return seconds(lambda: model.fit(points))


def smacof() -> float:
    matrix, start = metrics.euclidean_distances(RNG.random((2000, 16))), RNG.random((2000, 2))
    settings = {"n_init": 1, "max_iter": 50, "eps": 0, "normalized_stress": False}
    return seconds(lambda: manifold.smacof(matrix, init=start, **settings))


def align(pairs: int, length: int) -> float:
    """The fastest of three methods. Sixteen bits are enough, as the sequences are random."""
    query, *targets = ("".join(row) for row in RNG.choice(list("ACGT"), (pairs + 1, length)))
    profile = parasail.profile_create_16(query, parasail.dnafull)
    return min(
        seconds(lambda: [parasail.sw_striped_profile_16(profile, t, 10, 1) for t in targets]),
        seconds(lambda: [parasail.sw_scan_profile_16(profile, t, 10, 1) for t in targets]),
        seconds(
            lambda: [parasail.sw_striped_16(query, t, 10, 1, parasail.dnafull) for t in targets]
        ),
    )


def main() -> None:
    work = sys.argv[1]
    others: dict[str, Callable[[], float]] = {
        "smacof": smacof,
        "short": lambda: align(2016, 500),
        "long": lambda: align(1, 20_000),
    }
    print(json.dumps({"seconds": others[work]() if work in others else kmeans(work)}))


if __name__ == "__main__":
    main()
