"""The first European price of a fresh interpreter, with its imports. Usage: cold.py NAME

Each peer may use what an earlier run has compiled and left on disk. All work in f64.
"""

import json
import math
import sys
import time
from typing import Any, TypeAlias

# Each of these libraries makes its types at run time.
Traced: TypeAlias = Any

PATHS, RATE, VOL = 10**6, 0.05, 0.2
DRIFT, DISCOUNT = RATE - 0.5 * VOL * VOL, math.exp(-RATE)


def with_mithra() -> Traced:
    import mithra
    import numpy as np

    def call(k: mithra.Tracer) -> Traced:
        return DISCOUNT * np.maximum(100 * np.exp(DRIFT + VOL * k.normal()) - 100, 0)

    return mithra.estimate(call, PATHS).mean


def with_numba() -> Traced:
    from cold_numba import total

    return DISCOUNT * total(PATHS, DRIFT, VOL) / PATHS


def with_jax() -> Traced:
    import tempfile

    import jax
    import jax.numpy as jnp

    jax.config.update("jax_enable_x64", True)
    jax.config.update("jax_compilation_cache_dir", f"{tempfile.gettempdir()}/mithra-jax-cache")
    jax.config.update("jax_persistent_cache_min_compile_time_secs", 0)

    def call() -> Traced:
        normals = jax.random.normal(jax.random.key(0), (PATHS,))
        return DISCOUNT * jnp.maximum(100 * jnp.exp(DRIFT + VOL * normals) - 100, 0).mean()

    return jax.jit(call)()


def with_drjit() -> Traced:
    import drjit as dr
    from drjit.llvm import PCG32, Float64

    normals = PCG32(PATHS).next_float_normal(Float64)
    return DISCOUNT * dr.mean(dr.maximum(100 * dr.exp(DRIFT + VOL * normals) - 100, 0))[0]


def with_drjit_and_numpy() -> Traced:
    import numpy as np

    return np.float64(with_drjit())


def main() -> None:
    ways = {"mithra": with_mithra, "Numba": with_numba, "JAX": with_jax, "Dr.Jit": with_drjit}
    ways["Dr.Jit and NumPy"] = with_drjit_and_numpy
    start = time.perf_counter()
    price = float(ways[sys.argv[1]]())
    seconds = time.perf_counter() - start
    assert abs(price - 10.4506) < 0.1
    print(json.dumps({"seconds": seconds}))


if __name__ == "__main__":
    main()
