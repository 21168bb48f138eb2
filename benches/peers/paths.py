"""Dr.Jit's LLVM backend on mithra's own schemes, in f64. Usage: paths.py heston|autocallable PATHS

Each lane loops over paths in one fused kernel, on PCG32, which is Dr.Jit's faster generator. What
depends on parameters alone is computed beforehand. It needs LLVM's shared library.
"""

import json
import math
import os
import sys
import time
from collections.abc import Callable
from typing import Any, TypeAlias

import drjit as dr
from drjit.llvm import PCG32, Float64, UInt32

# Dr.Jit makes its array and generator types at run time.
Traced: TypeAlias = Any

LANES = 32_768 * len(os.sched_getaffinity(0))
SPOT, RATE, TINY = 100.0, 0.05, 1e-30


def repeat(count: Traced, body: Callable[..., Traced], *state: Traced) -> Traced:
    step = lambda i, *rest: (i + 1, *body(i, *rest))
    return dr.while_loop((UInt32(0), *state), lambda i, *_: i < count, step)[1:]


def heston(rng: Traced) -> tuple[Traced, Traced]:
    """A call over a year, by 32 steps of Andersen's martingale-corrected QE scheme."""
    kappa, theta, xi, rho, dt = 2.0, 0.04, 0.5, -0.7, 1 / 32
    decay = math.exp(-kappa * dt)
    noise = xi * xi * (1 - decay) / kappa
    k2, k3 = 0.5 * dt * (kappa * rho / xi - 0.5) + rho / xi, 0.5 * dt * (1 - rho * rho)
    big_a = k2 + 0.5 * k3

    def step(_: Traced, rng: Traced, log: Traced, v: Traced) -> tuple[Traced, Traced, Traced]:
        shock, z = rng.next_float_normal(Float64), rng.next_float_normal(Float64)
        m = dr.maximum(dr.fma(v, decay, theta * (1 - decay)), TINY)
        half_s2 = dr.fma(v, 0.5 * noise * decay, 0.25 * theta * noise * (1 - decay))
        half_psi = dr.maximum(half_s2 / (m * m), TINY)
        quadratic = half_psi <= 0.75
        c, size = dr.sqrt(dr.maximum(1 - half_psi, 0.25)), half_psi + 0.5
        share = 1 / dr.select(quadratic, 1 + c, size)
        e, tail = half_psi * share, dr.fma(dr.erf(z * -math.sqrt(0.5)), 0.5, 0.5)
        square = dr.fma(dr.fma(dr.sqrt(c * e), 2, e * z), z, c)
        after = m * dr.maximum(dr.select(quadratic, square, -size * dr.log(tail * size)), 0)
        scaled = big_a * m
        room = 1 - scaled * dr.select(quadratic, e + e, size)
        inverse = 1 / room
        ln = dr.log(dr.select(quadratic, inverse, dr.fma(share, inverse, 1 - share)))
        correction = dr.select(quadratic, dr.fma(scaled * c, inverse, 0.5 * ln), ln)
        plain = dr.fma(v, k2 - 2 * rho / xi, -rho * kappa * theta * dt / xi)
        start = dr.select(room > 0, dr.fma(v, -0.5 * k3, -correction), plain)
        spread = dr.sqrt(dr.maximum(k3 * (v + after), TINY * TINY))
        return rng, dr.fma(spread, shock, log + dr.fma(after, k2, RATE * dt + start)), after

    rng, log, _ = repeat(32, step, rng, Float64(0), Float64(0.04))
    return rng, math.exp(-RATE) * dr.maximum(SPOT * dr.exp(log) - 100, 0)


def autocallable(rng: Traced) -> tuple[Traced, Traced]:
    """Twelve quarters under Black-Scholes, unrolled so that each date's amounts are constants."""
    log, alive, paid = Float64(0), Float64(1), Float64(0)
    for quarter in range(1, 13):
        log = dr.fma(rng.next_float_normal(Float64), 0.1, log + (RATE - 0.02) / 4)
        price = SPOT * dr.exp(log)
        called = dr.select(price >= 100, alive, 0)
        alive -= called
        paid = dr.fma(called, math.exp(-RATE * quarter / 4) * (100 + 2 * quarter), paid)
    return rng, dr.fma(alive * math.exp(-RATE * 3), dr.select(price < 70, price, 100), paid)


def price(path: Callable[[Traced], tuple[Traced, Traced]], paths: int) -> float:
    def add(
        _: Traced, rng: Traced, total: Traced, squares: Traced
    ) -> tuple[Traced, Traced, Traced]:
        rng, value = path(rng)
        return rng, total + value, dr.fma(value, value, squares)

    each = dr.opaque(UInt32, paths // LANES)
    _, total, squares = repeat(each, add, PCG32(LANES), Float64(0), Float64(0))
    dr.eval(total, squares)
    return float(dr.sum(total)[0]) / (paths // LANES * LANES)


def main() -> None:
    path, paths = {"heston": heston, "autocallable": autocallable}[sys.argv[1]], int(sys.argv[2])
    price(path, LANES)  # It compiles.
    start = time.perf_counter()
    value = price(path, paths)
    print(json.dumps({"seconds": time.perf_counter() - start, "price": value}))


if __name__ == "__main__":
    main()
