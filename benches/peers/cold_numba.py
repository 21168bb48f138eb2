"""Numba's part of `cold.py`. Its cache serves only a function at the top of a module."""

import numba as nb
import numpy as np


def _total(paths: int, drift: float, vol: float) -> float:
    payoffs = 0.0
    for _ in range(paths):
        payoffs += max(100 * np.exp(drift + vol * np.random.standard_normal()) - 100, 0)
    return payoffs


total = nb.njit(_total, cache=True, fastmath=True)
