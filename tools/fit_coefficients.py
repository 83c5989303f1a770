"""Write distlib/special/coefficients.hpp: ``python -m tools.fit_coefficients``.

Samplers use these tables, so a change to one that they use changes the stream.
"""

import subprocess
import sys
from collections.abc import Callable, Iterable, Iterator, Sequence
from fractions import Fraction
from pathlib import Path

import mpmath as mp
import numpy as np

mp.mp.dps = 100
Function = Callable[[mp.mpf], mp.mpf]
HEADER = Path(__file__).parent.parent / "distlib/special/coefficients.hpp"
UNIFORM_EXPANSION_ORDER = 22
CENTRAL_QUANTILE_LIMIT = 7
TAPER_SHIFT, TAPER_LENGTH = 10, 16


def chebyshev_nodes(low: float, high: float, count: int = 120) -> list[mp.mpf]:
    return [low + (high - low) * (1 - mp.cospi(mp.mpf(2 * i + 1) / (2 * count))) / 2 for i in range(count)]


def horner(coefficients: Sequence[mp.mpf], x: mp.mpf) -> mp.mpf:
    return mp.fsum(c * x**i for i, c in enumerate(coefficients))


def fit(function: Function, nodes: list[mp.mpf], top: int, bottom: int) -> tuple[list, list, mp.mpf]:
    """Fit P/Q of the given degrees for least relative error, by least squares on P - f Q.

    Each round divides by the last round's Q, so that the residual tends to the true error.
    """
    values = [function(x) for x in nodes]
    denominator = [mp.binomial(bottom, i) if nodes[-1] > 100 else int(i == 0) for i in range(bottom + 1)]
    for _ in range(6 if bottom else 1):
        rows, targets = [], []
        for x, f in zip(nodes, values, strict=True):
            weight = 1 / (f * horner(denominator, x))
            rows.append(
                [weight * x**i for i in range(top + 1)] + [-weight * f * x**i for i in range(1, bottom + 1)]
            )
            targets.append(weight * f)
        matrix = mp.matrix(rows)
        solution = list(mp.lu_solve(matrix.T * matrix, matrix.T * mp.matrix(targets)))
        numerator, denominator = solution[: top + 1], [mp.mpf(1), *solution[top + 1 :]]
    errors = [
        horner(numerator, x) / horner(denominator, x) / f - 1 for x, f in zip(nodes, values, strict=True)
    ]
    return numerator, denominator, max(map(abs, errors))


def table(name: str, values: Sequence[mp.mpf | Fraction], kind: str = "double") -> str:
    literals = [repr(float(v)) if kind == "double" else f"{np.float32(float(v))!s}f" for v in values]
    # A float fits in an instruction, so the GPU gains nothing from reading it out of constant memory.
    storage = "DISTLIB_TABLE" if kind == "double" else "constexpr"
    return f"{storage} {kind} {name}[] = {{{', '.join(literals)}}};"


def fitted(
    name: str,
    meaning: str,
    function: Function,
    nodes: list[mp.mpf],
    top: int,
    bottom: int = 0,
    kind: str = "double",
) -> str:
    numerator, denominator, error = fit(function, nodes, top, bottom)
    comment = f"// {meaning}; relative error {mp.nstr(error, 2)}.\n"
    if not bottom:
        return comment + table(name, numerator, kind)
    return comment + table(f"{name}_numerator", numerator) + "\n" + table(f"{name}_denominator", denominator)


def constant(name: str, value: mp.mpf) -> str:
    return f"constexpr double {name} = {float(value)!r}, {name}_low = {float(value - float(value))!r};"


def normal_quantile(tail: mp.mpf) -> mp.mpf:
    return mp.findroot(lambda z: mp.log(mp.ncdf(-z) / tail), mp.sqrt(-1.8 * mp.log(2 * tail)))


def normal_quantile_ratio(w: mp.mpf) -> mp.mpf:
    tail = mp.exp(-w) / (2 + 2 * mp.sqrt(-mp.expm1(-w)))
    return normal_quantile(tail) / (0.5 - tail)


def stirling_error(a: mp.mpf) -> mp.mpf:
    return mp.loggamma(a + 1) - (a + 0.5) * mp.log(a) + a - mp.log(2 * mp.pi) / 2


def skewness_and_kurtosis(moment: Callable[[int], mp.mpf]) -> tuple[mp.mpf, mp.mpf]:
    second, third, fourth = (moment(order) / moment(1) ** order for order in (2, 3, 4))
    variance = second - 1
    return (third - 3 * second + 2) / variance**1.5, (fourth - 4 * third + 6 * second - 3) / variance**2 - 3


def taper() -> str:
    """Fit the weights that let a few terms and an integral stand for trigamma's whole series."""
    nodes = [8 * t / (1 - t) for t in chebyshev_nodes(0, 1)]
    matrix = mp.matrix([[(x / (x + n)) ** 2 for n in range(1, TAPER_LENGTH)] for x in nodes])
    targets = mp.matrix([x * x * (mp.psi(1, x + 1) - 1 / (x + TAPER_SHIFT)) for x in nodes])
    weights = mp.lu_solve(matrix.T * matrix, matrix.T * targets)
    error = mp.nstr(mp.norm(matrix * weights - targets, mp.inf), 2)
    return (
        f"// trigamma(x) = 1 / (x + shift) + the sum of weight[n] / (x + n)^2; error {error} / x^2.\n"
        f"constexpr double taper_shift = {TAPER_SHIFT};\n" + table("taper_weights", [1, *weights])
    )


def uniform_expansion(order: int) -> list[Fraction]:
    """Return the Taylor coefficients of w/s, where s ds/dw = w (1 + alpha s - beta s^2).

    That of w^k is a sum of c[j] alpha^(k - 2j) beta^j, kept as the list c.
    """

    def product_term(left: list[list[Fraction]], right: list[list[Fraction]], k: int) -> list[Fraction]:
        total = [Fraction(0)] * (k // 2 + 1)
        for m in range(max(0, k - len(right) + 1), min(k, len(left) - 1) + 1):
            for i, a in enumerate(left[m]):
                for j, b in enumerate(right[k - m]):
                    total[i + j] += a * b
        return total

    # With s = w g(w), the equation reads (w^2 g^2)' / (2w) = 1 + alpha w g - beta w^2 g^2.
    g, reciprocal = [[Fraction(1)]], [[Fraction(1)]]
    for k in range(1, order + 1):
        linear = [*g[k - 1], Fraction(0)]
        quadratic = [Fraction(0), *product_term(g, g, k - 2)] if k > 1 else [Fraction(0)]
        known = product_term(g, g, k)
        g.append([(linear[j] - quadratic[j]) / (k + 2) - known[j] / 2 for j in range(k // 2 + 1)])
        reciprocal.append([-c for c in product_term(g, reciprocal, k)])
    return [c for term in reciprocal for c in term]


def write_header(path: Path, banner: str, sections: Iterable[str]) -> None:
    """Write the sections in the kernels' namespace, under a comment, and format them."""
    path.write_text(
        f"// {banner}\n"
        '#pragma once\n\n#include "../core/target.hpp"\n\nnamespace distlib::DISTLIB_TARGET {\n\n'
        + "\n\n".join(sections)
        + "\n\n}  // namespace distlib::DISTLIB_TARGET\n"
    )
    subprocess.run([Path(sys.executable).with_name("clang-format"), "-i", path], check=True)


def sections() -> Iterator[str]:
    yield "\n".join(
        constant(name, value)
        for name, value in {
            "ln2": mp.ln2,
            "pi": +mp.pi,
            "one_third": mp.mpf(1) / 3,
            "half_log_two_pi": mp.log(2 * mp.pi) / 2,
            "inverse_sqrt_two_pi": 1 / mp.sqrt(2 * mp.pi),
        }.items()
    )
    reduced = chebyshev_nodes(-0.3467, 0.3467)
    mantissa = chebyshev_nodes(0, 0.02945)
    eighth = chebyshev_nodes(0, 0.25)
    for suffix, kind, (exp, sin, cos) in (("", "double", (9, 6, 6)), ("_single", "float", (4, 3, 2))):
        yield fitted(f"exp_remainder{suffix}", "(e^r - 1 - r) / r^2 for |r| <= ln(2)/2",
                     lambda r: (mp.expm1(r) - r) / r**2, reduced, exp, kind=kind)  # fmt: skip
        yield fitted(f"sine_ratio{suffix}", "sin(pi t/2) / t in t^2, for |t| <= 1/2",
                     lambda s: mp.sinpi(mp.sqrt(s) / 2) / mp.sqrt(s), eighth, sin, kind=kind)  # fmt: skip
        yield fitted(f"cosine_remainder{suffix}", "(cos(pi t/2) - 1) / t^2 in t^2, for |t| <= 1/2",
                     lambda s: (mp.cospi(mp.sqrt(s) / 2) - 1) / s, eighth, cos, kind=kind)  # fmt: skip

    def atanh_remainder(s: mp.mpf) -> mp.mpf:
        return (mp.atanh(mp.sqrt(s)) / mp.sqrt(s) - 1) / s

    yield fitted("log_remainder", "2 (atanh s - s) / s^3 in s^2, for |s| <= 3 - 2 sqrt 2",
                 lambda s: 2 * atanh_remainder(s), mantissa, 6)  # fmt: skip
    yield fitted("atanh_remainder", "(atanh s - s - s^3/3) / s^5 in s^2, on the same range",
                 lambda s: (atanh_remainder(s) - mp.mpf(1) / 3) / s, mantissa, 7)  # fmt: skip
    yield fitted("log_remainder_single", "(log(1 + f) - f) / f^2 for 1 + f from sqrt(1/2) to sqrt 2",
                 lambda f: (mp.log1p(f) - f) / f**2, chebyshev_nodes(-0.2929, 0.4143), 7,
                 kind="float")  # fmt: skip
    yield fitted("atan_ratio", "atan(x) / x in x^2, for |x| <= 1",
                 lambda s: mp.atan(mp.sqrt(s)) / mp.sqrt(s), chebyshev_nodes(0, 1), 6, 6)  # fmt: skip
    half_line = [4 * t / (1 - t) for t in chebyshev_nodes(0, 1)]
    yield fitted("scaled_normal_tail", "P(Z > z) exp(z^2/2) for z >= 0",
                 lambda z: mp.ncdf(-z) * mp.exp(z * z / 2), half_line, 10, 11)  # fmt: skip
    yield fitted("central_normal_mass", "P(0 < Z < z) / z in z^2, for |z| <= 1",
                 lambda s: mp.erf(mp.sqrt(s / 2)) / (2 * mp.sqrt(s)), chebyshev_nodes(0, 1), 9)  # fmt: skip
    yield f"constexpr double central_quantile_limit = {CENTRAL_QUANTILE_LIMIT};"
    yield fitted("central_quantile",
                 "z / (q - 1/2) at the normal q-quantile, in w = -log(4q(1 - q)) up to the limit",
                 normal_quantile_ratio, chebyshev_nodes(0, CENTRAL_QUANTILE_LIMIT), 9, 9)  # fmt: skip
    far = [mp.exp(t) - 2.5 for t in chebyshev_nodes(np.log(2.89), np.log(27.3))]
    yield fitted("far_quantile", "The z with P(Z > z) = q past that limit, in sqrt(-log q) - 5/2",
                 lambda r: normal_quantile(mp.exp(-((r + 2.5) ** 2))), far, 11, 10)  # fmt: skip
    yield fitted("stirling_ratio", "a times the Stirling error of a, in 1/a, for a >= 1",
                 lambda t: stirling_error(1 / t) / t, chebyshev_nodes(0, 1), 8, 8)  # fmt: skip
    yield fitted("log_factorial_ratio", "log Gamma(1 + a) / (a (a - 1)) for a from -1/2 to 2",
                 lambda a: mp.loggamma(1 + a) / (a * (a - 1)), chebyshev_nodes(-0.5, 2), 8, 8)  # fmt: skip
    yield fitted("log_central_binomial", "log(Gamma(1 + 2t) / Gamma(1 + t)^2) / t^2 for t from 0 to 1",
                 lambda t: mp.log(mp.binomial(2 * t, t)) / t**2, chebyshev_nodes(0, 1), 7, 7)  # fmt: skip
    unit, up_to_two = chebyshev_nodes(0, 1), chebyshev_nodes(0, 2)
    root = mp.findroot(mp.digamma, 1.5)
    yield constant("digamma_root", root)
    yield fitted("digamma_ratio", "digamma(1 + a) / (1 + a - root) for a from 0 to 2",
                 lambda a: mp.digamma(1 + a) / (1 + a - root), up_to_two, 7, 6)  # fmt: skip
    yield fitted("digamma_excess", "x (digamma(x + 1) - log x), in 1/x, for x >= 1",
                 lambda t: (mp.digamma(1 / t + 1) + mp.log(t)) / t, unit, 8, 8)  # fmt: skip
    yield fitted("trigamma_ratio", "x trigamma(x), in 1/x, for x >= 1",
                 lambda t: mp.psi(1, 1 / t) / t, unit, 8, 8)  # fmt: skip
    yield taper()
    yield fitted("normal_loss_ratio", "E max(Z - z, 0) over the density at z >= 0",
                 lambda z: 1 - z * mp.ncdf(-z) / mp.npdf(z), half_line, 10, 12)  # fmt: skip

    def weibull(t: mp.mpf) -> tuple[mp.mpf, mp.mpf]:
        return skewness_and_kurtosis(lambda order: mp.gamma(1 + order * t))

    def nakagami(t: mp.mpf) -> tuple[mp.mpf, mp.mpf]:
        return skewness_and_kurtosis(lambda order: mp.rf(1 / t, order / 2))

    yield fitted("weibull_skewness", "Weibull's skewness plus 2, in 1/shape, for a shape >= 1",
                 lambda t: weibull(t)[0] + 2, unit, 9, 9)  # fmt: skip
    yield fitted("weibull_kurtosis", "Its excess kurtosis plus 1, on the same range",
                 lambda t: weibull(t)[1] + 1, unit, 9, 9)  # fmt: skip
    yield fitted("nakagami_skewness", "Nakagami's skewness times sqrt(shape), in 1/shape, for a shape >= 1/2",
                 lambda t: nakagami(t)[0] / mp.sqrt(t), up_to_two, 9, 9)  # fmt: skip
    yield fitted("nakagami_kurtosis", "Its excess kurtosis times shape^2, on the same range",
                 lambda t: nakagami(t)[1] / t**2, up_to_two, 10, 10)  # fmt: skip
    nodes, weights = mp.gauss_quadrature(32, "legendre01")
    yield (
        "// The Gauss-Legendre rule on (0, 1).\n"
        + table("gauss_nodes", nodes)
        + table("gauss_weights", weights)
    )
    nodes = sorted(mp.gauss_quadrature(10, "legendre01")[0])
    yield "// The nodes of a shorter rule, from the middle outwards on alternate sides.\n" + table(
        "panel_nodes", [nodes[j] for k in range(5) for j in (4 - k, 5 + k)]
    )
    yield "// B(2k) / (2k)! from k = 1, with B the Bernoulli numbers.\n" + table(
        "bernoulli_terms", [mp.bernoulli(2 * k) / mp.factorial(2 * k) for k in range(1, 13)]
    )
    yield "// Stirling's series: the coefficients of 1/a, 1/a^3, ...\n" + table(
        "stirling_series", [mp.bernoulli(2 * k) / (2 * k * (2 * k - 1)) for k in range(1, 10)]
    )
    yield "// 1/k from k = 1.\n" + table("reciprocals", [Fraction(1, k) for k in range(1, 81)])
    yield (
        f"// See uniform_expansion.hpp.\nconstexpr int uniform_expansion_order = {UNIFORM_EXPANSION_ORDER};\n"
        + table("uniform_expansion_terms", uniform_expansion(UNIFORM_EXPANSION_ORDER))
    )


if __name__ == "__main__":
    banner = "Written by tools/fit_coefficients.py; do not edit. Polynomials start at the constant term."
    write_header(HEADER, banner, sections())
