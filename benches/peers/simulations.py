"""Numba, JAX and Dr.Jit on the examples `photons` and `local_vol`, at their defaults and in f64.

Usage: simulations.py photons|price|vegas Numba|JAX|Dr.Jit PATHS

Each is timed once compiled. They rely on the surface's spots being evenly spaced, and take it to each
step's time beforehand. Their vegas have no error bars.
"""

import json
import os
import sys
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np

# Each of these libraries makes its types at run time.
Traced: TypeAlias = Any
Run: TypeAlias = Callable[[], object]

CORES = len(os.sched_getaffinity(0))
ALBEDO, THICKNESS, G = 0.99, 10.0, 0.75
SPOT, STRIKE, EXPIRY, STEPS = 101.0, 105.0, 3.0, 156

TABLE = np.genfromtxt(
    Path(__file__).parents[2] / "tests/reference/local_vol_surface.csv", delimiter=","
)
TIMES, SPOTS, VOLS = TABLE[1:, 0], TABLE[0, 1:], TABLE[1:, 1:]
FIRST, SCALE, WIDTH = float(SPOTS[0]), float(1 / (SPOTS[1] - SPOTS[0])), len(SPOTS)
# These take the surface to each step's standard deviations.
WEIGHTS = (EXPIRY / STEPS) ** 0.5 * np.stack(
    [np.interp(EXPIRY / STEPS * np.arange(STEPS), TIMES, row) for row in np.eye(len(TIMES))], 1
)


def photons_numba(paths: int) -> Run:
    import numba as nb

    def splitmix(state: Traced) -> tuple[Traced, Traced]:
        z = state = state + np.uint64(0x9E3779B97F4A7C15)
        z = (z ^ (z >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
        z = (z ^ (z >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
        return state, (np.int64((z ^ (z >> np.uint64(31))) >> np.uint64(11)) + 0.5) * 2.0**-53

    uniform = nb.njit(splitmix, inline="always")

    def walk(paths: int) -> tuple[int, int]:
        reflected = transmitted = 0
        for path in nb.prange(paths):
            state, z, mu = np.uint64(path) * np.uint64(0xD1342543DE82EF95), 0.0, 1.0
            while True:
                state, u = uniform(state)
                z -= mu * np.log(u)
                state, u = uniform(state)
                if z < 0 or z > THICKNESS or u >= ALBEDO:
                    break
                state, u = uniform(state)
                c = (1 + G * G - ((1 - G * G) / (1 - G + 2 * G * u)) ** 2) / (2 * G)
                state, u = uniform(state)
                mu = mu * c + np.sqrt(max((1 - mu * mu) * (1 - c * c), 0)) * np.cos(2 * np.pi * u)
            reflected += z < 0
            transmitted += z > THICKNESS
        return reflected, transmitted

    compiled = nb.njit(walk, parallel=True, fastmath=True)
    return lambda: compiled(paths)[0] / paths


def photons_drjit(paths: int) -> Run:
    """A lane whose photon ends starts its next at once."""
    import drjit as dr
    from drjit.llvm import PCG32, Float64, UInt32

    lanes = 32_768

    def step(*state: Traced) -> tuple[Traced, ...]:
        left, rng, z, mu, reflected, transmitted = state
        z = z - mu * dr.log(1 - Float64(rng.next_float32()))
        ended = (z < 0) | (z > THICKNESS) | (rng.next_float32() >= ALBEDO)
        ratio = (1 - G * G) / (1 - G + 2 * G * Float64(rng.next_float32()))
        c = (1 + G * G - dr.square(ratio)) / (2 * G)
        turn = dr.cos(2 * dr.pi * Float64(rng.next_float32()))
        mu = mu * c + dr.safe_sqrt((1 - mu * mu) * (1 - c * c)) * turn
        fates = reflected + UInt32(z < 0), transmitted + UInt32(z > THICKNESS)
        return left - UInt32(ended), rng, dr.select(ended, 0, z), dr.select(ended, 1, mu), *fates

    def run() -> object:
        quotas = dr.opaque(UInt32, paths // lanes, lanes)
        start = quotas, PCG32(lanes), Float64(0), Float64(1), UInt32(0), UInt32(0)
        *_, reflected, transmitted = dr.while_loop(start, lambda left, *_: left > 0, step)
        dr.eval(reflected, transmitted)
        return dr.sum(reflected)[0] / paths

    return run


def local_vol_numba(paths: int) -> Run:
    import numba as nb

    def price(rows: Traced, paths: int) -> float:
        total = 0.0
        for _ in nb.prange(paths):
            x = np.log(SPOT)
            for row in rows:
                at = min(max((np.exp(x) - FIRST) * SCALE, 0), WIDTH - 1)
                j = min(int(at), WIDTH - 2)
                s = row[j] + (at - j) * (row[j + 1] - row[j])
                x += s * (np.random.standard_normal() - s / 2)
            total += max(np.exp(x) - STRIKE, 0)
        return total / paths

    compiled = nb.njit(price, parallel=True, fastmath=True)
    return lambda: compiled(WEIGHTS @ VOLS, paths)


def local_vol_jax(paths: int, vegas: bool) -> Run:
    os.environ["XLA_FLAGS"] = f"--xla_force_host_platform_device_count={CORES}"
    import jax
    import jax.numpy as jnp

    jax.config.update("jax_enable_x64", True)
    block = 1024

    def step(x: Traced, inputs: Traced) -> tuple[Traced, None]:
        row, z = inputs
        at = jnp.clip((jnp.exp(x) - FIRST) * SCALE, 0, WIDTH - 1)
        j = jnp.minimum(at.astype(jnp.int32), WIDTH - 2)
        s = row[j] + (at - j) * (row[j + 1] - row[j])
        return x + s * (z - s / 2), None

    def price(rows: Traced, key: Traced) -> Traced:
        normals = jax.random.normal(key, (STEPS, block), jnp.float32).astype(jnp.float64)
        x, _ = jax.lax.scan(step, jnp.full(block, np.log(SPOT)), (rows, normals))
        return jnp.maximum(jnp.exp(x) - STRIKE, 0).mean()

    one = jax.value_and_grad(price) if vegas else price

    def blocks(keys: Traced) -> Traced:
        each = jax.lax.map(lambda key: one(jnp.asarray(WEIGHTS @ VOLS), key), keys)
        return jax.tree.map(lambda x: x.mean(0), each)

    devices = jax.pmap(blocks)

    def run() -> object:
        found = devices(jax.random.split(jax.random.key(0), (CORES, paths // block // CORES)))
        return (WEIGHTS.T @ np.asarray(found[1]).mean(0)).sum() if vegas else float(found.mean())

    return run


def local_vol_drjit(paths: int, vegas: bool) -> Run:
    import drjit as dr
    from drjit.llvm.ad import PCG32, Float32, Float64, UInt32

    def run() -> object:
        rows = Float64((WEIGHTS @ VOLS).ravel())
        dr.set_grad_enabled(rows, vegas)

        def step(i: Traced, rng: Traced, x: Traced) -> tuple[Traced, Traced, Traced]:
            at = dr.clip((dr.exp(x) - FIRST) * SCALE, 0, WIDTH - 1)
            j = dr.minimum(UInt32(at), WIDTH - 2)
            low, high = (dr.gather(Float64, rows, i * WIDTH + j + n) for n in (0, 1))
            s = dr.fma(at - Float64(j), high - low, low)
            return i + 1, rng, x + s * (Float64(rng.next_float_normal(Float32)) - s / 2)

        start = dr.zeros(UInt32, paths), PCG32(paths), dr.full(Float64, float(np.log(SPOT)), paths)
        bound = {"max_iterations": STEPS} if vegas else {}
        *_, x = dr.while_loop(start, lambda i, *_: i < STEPS, step, **bound)
        value = dr.mean(dr.maximum(dr.exp(x) - STRIKE, 0))
        if not vegas:
            return value[0]
        dr.backward(value)
        return (WEIGHTS.T @ rows.grad.numpy().reshape(STEPS, WIDTH)).sum()

    return run


def main() -> None:
    work, peer, paths = sys.argv[1], sys.argv[2], int(sys.argv[3])
    if work == "photons":
        run = {"Numba": photons_numba, "Dr.Jit": photons_drjit}[peer](paths)
    elif peer == "Numba":
        run = local_vol_numba(paths)
    else:
        run = {"JAX": local_vol_jax, "Dr.Jit": local_vol_drjit}[peer](paths, work == "vegas")
    run()
    start = time.perf_counter()
    value = run()
    print(json.dumps({"seconds": time.perf_counter() - start, "value": value}))


if __name__ == "__main__":
    main()
