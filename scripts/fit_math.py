"""Fit the polynomials and tables of `mithra::math`, and print them as Rust.

Needs mpmath. Run it from the repository's root:

    python3 scripts/fit_math.py | rustfmt --edition 2024 > mithra-core/src/math/fitted.rs

A change to its output changes results' last bits, so it needs a new numerics version.
"""

import struct
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from itertools import count, pairwise
from typing import Any

from mpmath import mp, mpf

mp.prec = 1500
Real = Any  # mpmath ships no types


@dataclass(frozen=True)
class Format:
    """A binary floating-point format, and the number of terms that each polynomial gets in it."""

    name: str
    width: int
    mantissa: int
    exp_terms: int
    ln_terms: int
    trig_terms: int
    turn_terms: int
    large_angle_log2: int
    cdf_terms: int
    central_terms: int
    tail_terms: int

    @property
    def bias(self) -> int:
        return (1 << (self.width - self.mantissa - 2)) - 1

    def round(self, x: Real) -> Real:
        """The nearest number with this format's precision."""
        with mp.workprec(self.mantissa + 1):
            return +x

    def split(self, x: Real, parts: int) -> list[Real]:
        """Numbers of this format, largest first, whose sum approaches x."""
        pieces: list[Real] = []
        for _ in range(parts):
            pieces.append(self.round(x - sum(pieces)))
        return pieces

    def value(self, bits: int) -> Real:
        code = "<d" if self.width == 64 else "<f"
        return mpf(struct.unpack(code, bits.to_bytes(self.width // 8, "little"))[0])

    def fit(self, f: Callable[[Real], Real], low: Real, high: Real, terms: int) -> list[Real]:
        """The Chebyshev interpolant of f, highest power first."""
        return [self.round(c) for c in mp.chebyfit(f, [low, high], terms)]


def ln_tables(fmt: Format, start: int) -> tuple[list[Real], list[Real], Real]:
    """For each of 8 intervals: c near 1/centre, and -ln c. Also the largest |m c - 1|.

    Each c is chosen so that its logarithm is almost exactly representable (Gal's accurate tables).
    """
    edges = [fmt.value(start + (i << (fmt.mantissa - 3))) for i in range(9)]
    inverses, logs, reach = [], [], mpf(0)
    for low, high in pairwise(edges):
        c = mpf(1)
        if not low < 1 < high:
            # Near 1/centre itself, the rounding error of ln c hardly moves from one c to the next.
            first = fmt.round(2 / (low + high) * (1 + mp.pi / 10000))
            for step in count():
                c = fmt.round(first + mp.ldexp(step, -fmt.mantissa))
                if abs(fmt.round(mp.ln(c)) / mp.ln(c) - 1) < mp.ldexp(1, -fmt.mantissa - 7):
                    break
        inverses.append(c)
        logs.append(fmt.round(-mp.ln(c)))
        reach = max(reach, abs(low * c - 1), abs(high * c - 1))
    return inverses, logs, reach


def two_over_pi_chunks(fmt: Format, shift: int) -> list[Real]:
    """2^shift 2/pi in runs of bits that each fit the format, enough for its largest number."""
    digits = fmt.mantissa + 1
    chunks: list[Real] = []
    rest = 2 / mp.pi
    for i in range(1, (fmt.bias + 4 * digits) // digits + 1):
        chunk = mp.ldexp(mp.floor(mp.ldexp(rest, i * digits)), -i * digits)
        chunks.append(mp.ldexp(chunk, shift))
        rest -= chunk
    return chunks


def normal_fields(fmt: Format) -> dict[str, str]:
    """The polynomials of the normal distribution and its inverse. Each is centred on 0."""

    def scaled_tail(t: Real) -> Real:
        x = 4 / (t + mpf(1) / 2) - 4
        return mp.ncdf(-x) * mp.exp(x * x / 2) * (x + 4)

    def quantile(w: Real) -> tuple[Real, Real]:
        """The x > 0 whose tail p has -ln(4 p (1 - p)) = w, and 1 - 2p."""
        span = mp.sqrt(-mp.expm1(-w))
        log_p = -w - mp.ln(2 * (1 + span))
        return mp.findroot(lambda x: mp.ln(mp.ncdf(-x)) - log_p, mp.sqrt(2 * w)), span

    def central(t: Real) -> Real:
        x, span = quantile(t + 3)
        return x / span

    def tail(log_w: Real) -> Real:
        return quantile(mp.exp(log_w))[0] / mp.exp(log_w / 2)

    with mp.workprec(300):
        farthest = mp.ln((fmt.bias + fmt.mantissa) * mp.ln(2))
        fits = {
            "normal_tail": fmt.fit(scaled_tail, mpf(4) / 44 - 0.5, 0.5, fmt.cdf_terms),
            "quantile_centre": fmt.fit(central, -3, 3, fmt.central_terms),
            "quantile_near": fmt.fit(lambda t: tail(t + 2.5), mp.ln(6) - 2.5, 0.75, fmt.tail_terms),
            "quantile_far": fmt.fit(lambda t: tail(t + 5), -1.75, farthest - 5, fmt.tail_terms),
        }
    return {name: "&" + numbers(terms) for name, terms in fits.items()}


def special_fields(fmt: Format) -> dict[str, str]:
    """The polynomials of the other functions, each with its terms in f64 and in f32."""
    half, root = mpf(1) / 2, mp.sqrt

    def odd_rest(f: Callable[[Real], Real]) -> Callable[[Real], Real]:
        return lambda z: (f(root(z)) / root(z) - 1) / z

    def erfc_rest(q: Real) -> Real:
        x = 4 * (1 + q) / (1 - q)
        return (1 + 2 * x) * mp.exp(x * x) * mp.erfc(x) - 1

    def gamma_slope(centre: int) -> Callable[[Real], Real]:
        return lambda z: mp.loggamma(centre + z) / z if abs(z) > 1e-40 else mp.digamma(centre)

    def stirling(z: Real) -> Real:
        x = 1 / root(z)
        return x * (mp.loggamma(x) - (x - half) * mp.ln(x) + x - mp.ln(2 * mp.pi) / 2)

    fits: dict[str, tuple[Callable[[Real], Real], Real, Real, int, int]] = {
        "exp_m1": (lambda r: mp.hyp1f1(1, 3, r) / 2, -0.35, 0.35, 11, 6),
        "atanh": (lambda z: (2 * odd_rest(mp.atanh)(z) - mpf(2) / 3) / z, 0, 0.03, 8, 3),
        "tanh": (odd_rest(mp.tanh), 0, 0.4, 12, 6),
        "atan": (odd_rest(mp.atan), 0, 1, 22, 10),
        "asin": (odd_rest(mp.asin), 0, 0.25, 13, 6),
        "erf": (lambda z: mp.erf(root(z)) / root(z) - 1, 0, 1, 13, 7),
        "erfc": (erfc_rest, mpf(-7) / 9, 0.75, 23, 11),
        "ln_gamma_near_1": (gamma_slope(1), -half, half, 29, 14),
        "ln_gamma_near_2": (gamma_slope(2), -half, half, 19, 9),
        "stirling": (stirling, 0, mpf(1) / 64, 7, 3),
    }
    with mp.workprec(300):
        return {"two_thirds": numbers(fmt.split(mpf(2) / 3, 2))} | {
            name: "&" + numbers(fmt.fit(f, low, high, double if fmt.width == 64 else single))
            for name, (f, low, high, double, single) in fits.items()
        }


def number(x: Real) -> str:
    return repr(float(x))


def numbers(xs: Iterable[Real]) -> str:
    return "[" + ", ".join(map(number, xs)) + "]"


def fields(fmt: Format) -> dict[str, str]:
    """The fields of the Rust `Format`, where each is documented."""
    exp_reach = mp.ln(2) / 16
    ln_start = (fmt.bias << fmt.mantissa) - (37 << (fmt.mantissa - 6))
    inverses, logs, ln_reach = ln_tables(fmt, ln_start)
    eighth_squared = (mp.pi / 4 * mpf("1.01")) ** 2
    shift = 2 * fmt.mantissa + fmt.bias // 8
    root = mp.sqrt

    def exp_rest(r: Real) -> Real:
        return mp.hyp1f1(1, 3, r) / 2  # (e^r - 1 - r) / r^2

    def ln_rest(r: Real) -> Real:
        return -mp.hyp2f1(1, 2, 3, -r) / 2  # (ln(1 + r) - r) / r^2

    def sin_rest(z: Real) -> Real:
        return (mp.sin(root(z)) / root(z) - 1) / z

    def cos_rest(z: Real) -> Real:
        return (mp.cos(root(z)) - 1 + z / 2) / z**2

    def turn_sin(z: Real) -> Real:
        return root(2) * mp.sin(mp.pi / 2 * root(z)) / root(z)

    def turn_cos(z: Real) -> Real:
        return -root(2) * mp.cos(mp.pi / 2 * root(z))

    def table(values: Iterable[Real]) -> str:
        return f"Table::new({numbers(values)})"

    return {
        "width": str(fmt.width),
        "mantissa": str(fmt.mantissa),
        "bias": str(fmt.bias),
        "ln_2": numbers(fmt.split(mp.ln(2), 2)),
        "exp_range": numbers(
            [
                mp.floor(-(fmt.bias + fmt.mantissa + 1) * mp.ln(2)),
                mp.ceil((fmt.bias + 1) * mp.ln(2)),
            ]
        ),
        "exp_table": table(fmt.round(2 ** (mpf(j) / 8)) for j in range(8)),
        "exp": "&" + numbers(fmt.fit(exp_rest, -exp_reach, exp_reach, fmt.exp_terms)),
        "ln_start": hex(ln_start),
        "ln_inverses": table(inverses),
        "ln_logs": table(logs),
        "ln": "&" + numbers(fmt.fit(ln_rest, -ln_reach, ln_reach, fmt.ln_terms)),
        "half_pi": numbers(fmt.split(mp.pi / 2, 3)),
        "large_angle": number(2**fmt.large_angle_log2),
        "two_over_pi_scale": number(mp.ldexp(1, -shift)),
        "two_over_pi": "&" + numbers(two_over_pi_chunks(fmt, shift)),
        "sin": "&" + numbers(fmt.fit(sin_rest, 0, eighth_squared, fmt.trig_terms)),
        "cos": "&" + numbers(fmt.fit(cos_rest, 0, eighth_squared, fmt.trig_terms)),
        "turn_sin": "&" + numbers(fmt.fit(turn_sin, 0, mpf(1) / 4, fmt.turn_terms)),
        "turn_cos": "&" + numbers(fmt.fit(turn_cos, 0, mpf(1) / 4, fmt.turn_terms)),
    }


FORMATS = (
    Format("f64", 64, 52, 6, 10, 6, 7, 30, 24, 24, 24),
    Format("f32", 32, 23, 3, 4, 3, 4, 14, 10, 10, 8),
)


def main() -> None:
    print("//! Fitted constants. `scripts/fit_math.py` writes this file.\n")
    print('#![allow(clippy::approx_constant, reason = "a fit may land on a named constant")]\n')
    print("use super::format::{Format, Table};")
    for fmt in FORMATS:
        print(f"\n/// The constants for `{fmt.name}`.")
        print(f"pub const {fmt.name.upper()}: Format = Format {{")
        for name, value in (fields(fmt) | normal_fields(fmt) | special_fields(fmt)).items():
            print(f"    {name}: {value},")
        print("};")


if __name__ == "__main__":
    main()
