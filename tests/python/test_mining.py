"""The estimators beside scikit-learn's, and alignment beside the reference scores."""

import pickle

import mithra
import numpy as np
import pandas as pd
import pytest
from mithra import mining
from scipy.spatial.distance import cdist, pdist
from sklearn import base, cluster, datasets, model_selection, pipeline, preprocessing

X, LABELS = datasets.make_blobs(300, 4, centers=3, random_state=0)


@pytest.mark.parametrize("dtype", [np.float64, np.float32])
def test_k_means_is_scikit_learns(dtype):
    points = X.astype(dtype)
    ours = mining.KMeans(3, init=X[:3]).fit(np.asfortranarray(points))
    theirs = cluster.KMeans(3, init=X[:3], tol=0).fit(points)
    assert ours.cluster_centers_ == pytest.approx(theirs.cluster_centers_, abs=1e-5)
    assert list(ours.labels_) == list(theirs.labels_)
    assert ours.inertia_ == pytest.approx(theirs.inertia_, rel=1e-5)
    assert list(ours.predict(-points)) == list(theirs.predict(-points))
    assert ours.transform(points) == pytest.approx(theirs.transform(points), abs=1e-4)
    assert ours.score(points) == pytest.approx(theirs.score(points), rel=1e-5)


def test_mds_finds_a_plane_and_places_new_points_on_it():
    flat = X[:, :2] @ np.linalg.qr(X[:5, :2])[0].T
    matrix = cdist(flat, flat[:200])
    for mds, given in [
        (mining.MDS(), flat),
        (mining.MDS(sample=50), flat),
        (mining.MDS(dissimilarity="precomputed"), matrix),
    ]:
        placed = np.vstack([mds.fit_transform(given[:200]), mds.transform(given[200:])])
        # A point stops at a step of 1e-4 of the spread, with at most a hundred such left.
        assert pdist(placed) == pytest.approx(pdist(flat), abs=0.01 * flat.std())


def test_gtm_keeps_clusters_apart():
    gtm = mining.GTM(latent_side=8)
    places = gtm.fit_transform(X)
    assert np.abs(places).max() <= 1
    assert np.mean(LABELS[np.argsort(cdist(places, places))[:, 1]] == LABELS) > 0.95
    assert list(gtm.predict(X)) == list(cdist(X, gtm.nodes_).argmin(1))


@pytest.mark.parametrize("own", [mining.KMeans(3), mining.MDS(), mining.GTM(6, 3)], ids=repr)
def test_an_estimator_is_cloned_piped_and_pickled(own):
    piped = pipeline.make_pipeline(preprocessing.StandardScaler(), base.clone(own)).fit(X)
    assert np.array_equal(
        pickle.loads(pickle.dumps(piped)).transform(X[:9]), piped.transform(X[:9])
    )
    with pytest.raises(mining.NotFitted):
        own.transform(X)
    frame = pd.DataFrame(X, columns=list("abcd"))
    fitted = base.clone(own).set_params(backend=mithra.Serial()).fit(frame)
    assert np.array_equal(fitted.transform(frame), base.clone(own).fit(X).transform(X))
    with pytest.raises(mithra.InvalidInput, match="as in the fit"):
        fitted.transform(frame[list("bacd")])
    with pytest.raises(mithra.InvalidInput, match="NaN"):
        own.fit(np.where(X > 9, np.nan, X))


def test_a_grid_search_takes_it():
    search = model_selection.GridSearchCV(mining.KMeans(), {"n_clusters": [1, 3]}, cv=2).fit(X)
    assert search.best_params_ == {"n_clusters": 3}


def test_a_fit_that_stops_at_its_cap_says_so_and_is_resumed(tmp_path):
    kmeans = mining.KMeans(9, max_iter=2, checkpoint=tmp_path / "fit.ckpt")
    with pytest.warns(mithra.EstimateWarning, match="did not converge"):
        kmeans.fit(X)
    assert kmeans.set_params(max_iter=300).fit(X).inertia_ == mining.KMeans(9).fit(X).inertia_


def test_alignment():
    found = mining.align(["ACGTACGT", b"acgtacgt", "ACGTTTACGT", ""], gap_open=3)
    assert found.scores[0].tolist() == [40, 40, 40 - 3 - 1, 0]
    assert found.dissimilarities[0, :3] == pytest.approx([0, 0, 1 - 36 / 45])
    assert mining.align(["WW", "WAW"], "blosum62", gap_open=2).scores[0, 1] == 11 + 11 - 2
    with pytest.raises(mithra.InvalidInput, match=r"sequences\[1\]"):
        mining.align(["ACGT", "AC!T"])
