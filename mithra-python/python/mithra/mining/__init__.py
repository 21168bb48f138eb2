"""Clustering, maps of data in a few dimensions, topics and alignment.

The estimators have scikit-learn's methods, and work in its pipelines, but do not need it. Those
of points take an array with a row for each, or a data frame. A fit has the same bits on any backend.
"""

from mithra.mining._alignment import Alignment, align
from mithra.mining._estimator import NotFitted
from mithra.mining._points import GTM, MDS, KMeans
from mithra.mining._topics import LDA
from mithra.mining._view import View

__all__ = ["GTM", "LDA", "MDS", "Alignment", "KMeans", "NotFitted", "View", "align"]
