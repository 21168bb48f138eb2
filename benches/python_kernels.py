"""The kernels of the README and of the examples `photons` and `local_vol`, in Python."""

import math
from pathlib import Path
from typing import Any

import mithra
import numpy as np
from mithra import Tracer, Var

TABLE = np.genfromtxt(
    Path(__file__).parents[1] / "tests/reference/local_vol_surface.csv", delimiter=","
)
TIMES, SPOTS, VOLS = TABLE[1:, 0], TABLE[0, 1:], TABLE[1:, 1:]


@mithra.kernel
def european(k: Tracer, rate: float = 0.05, vol: float = 0.2) -> Any:
    terminal = 100.0 * np.exp(rate - 0.5 * vol * vol + vol * k.normal())
    return np.exp(-rate) * np.maximum(terminal - 100.0, 0.0)


@mithra.kernel
def photon(k: Tracer, albedo: float = 0.99, thickness: float = 10.0, g: float = 0.75) -> Any:
    def walk(state: tuple[Any, Any], _: Var) -> tuple[tuple[Any, Any], Any]:
        depth, cosine = state
        depth = depth - cosine * np.log(k.uniform())
        ended = (depth < 0) | (depth > thickness) | (k.uniform() >= albedo)
        v = 2.0 * k.uniform() - 1.0
        w = 1.0 / (1.0 + g * v)
        turn = ((v + g) + 0.5 * g * (1.0 - g * g) * (1.0 - v * v) * w) * w
        sideways = np.sqrt(np.maximum((1.0 - cosine * cosine) * (1.0 - turn * turn), 0.0))
        return (depth, cosine * turn + sideways * np.cos(math.tau * k.uniform())), ended

    depth, _ = k.repeat_until(20_000, (0.0, 1.0), walk)
    reflected, transmitted = depth < 0, depth > thickness
    k.tally("absorbed", 100).clamped().add(depth * (100 / thickness), ~(reflected | transmitted))
    return reflected, transmitted


@mithra.kernel
def local_vol(k: Tracer, spot: float = 101.0, vol: Any = VOLS) -> Any:
    surface, dt = k.surface(TIMES, SPOTS, vol), 3 / 156

    def advance(x: Any, step: Var) -> Any:
        deviation = surface(step * dt, np.exp(x)) * math.sqrt(dt)
        return x + deviation * (k.normal() - 0.5 * deviation)

    return np.maximum(np.exp(k.repeat(156, np.log(spot), advance)) - 105.0, 0.0)
