"""Write distlib/special/bessel_coefficients.hpp: ``python -m tools.fit_bessel_coefficients``."""

from collections.abc import Iterator
from fractions import Fraction
from pathlib import Path

import mpmath as mp

from tools.fit_coefficients import chebyshev_nodes, fitted, skewness_and_kurtosis, table, write_header

HEADER = Path(__file__).parent.parent / "distlib/special/bessel_coefficients.hpp"
DEBYE_ORDER = 12
I0_SERIES_LIMIT, RICE_SERIES_LIMIT, VON_MISES_QUADRATURE_LIMIT = 20, 10, 25


def debye_terms() -> list[Fraction]:
    """Return the coefficients of U_k(p) / p^k in p^2 (DLMF 10.41.9), from the last to the first."""
    rows = [[Fraction(1)]]
    for k in range(DEBYE_ORDER):
        row = [Fraction(0)] * (k + 2)
        for j, c in enumerate(rows[k]):
            power = k + 2 * j
            row[j] += c * (Fraction(power, 2) + Fraction(1, 8 * (power + 1)))
            row[j + 1] -= c * (Fraction(power, 2) + Fraction(5, 8 * (power + 3)))
        rows.append(row)
    return [c for row in rows for c in row][::-1]


def rice_moment(t: mp.mpf, order: int) -> mp.mpf:
    """Return a raw moment for sigma = 1 and t = 1 / nu^2."""
    half = mp.mpf(order) / 2
    return 2**half * mp.gamma(1 + half) * mp.hyp1f1(-half, 1, -1 / (2 * t))


def von_mises_kurtosis(kappa: mp.mpf) -> mp.mpf:
    """Return the excess kurtosis, by the trapezoid rule over 15 deviations or the half circle."""
    step = min(mp.pi, 15 / mp.sqrt(kappa)) / 60
    weights = [mp.exp(kappa * (mp.cos(j * step) - 1)) / (1 if j else 2) for j in range(60)]
    mass, second, fourth = (mp.fsum(w * j**n for j, w in enumerate(weights)) for n in (0, 2, 4))
    return fourth * mass / second**2 - 3


def sections() -> Iterator[str]:
    yield (
        f"// See bessel.hpp.\nconstexpr int debye_order = {DEBYE_ORDER};\n"
        + table("debye_terms", debye_terms())
    )
    yield (
        f"// I_0(z) in z^2, up to the limit.\nconstexpr double i0_series_limit = {I0_SERIES_LIMIT};\n"
        + table("i0_series", [1 / (2**k * mp.factorial(k)) ** 2 for k in range(36)])
    )
    yield fitted("far_i0", "sqrt(z) e^-z I_0(z), in 1/z, past that limit",
                 lambda t: mp.besseli(0, 1 / t) * mp.exp(-1 / t) / mp.sqrt(t),
                 chebyshev_nodes(0, 1 / I0_SERIES_LIMIT, 40), 11)  # fmt: skip
    angles = chebyshev_nodes(0, 2.5**2, 40)
    yield fitted("versine_ratio", "(1 - cos t) / t^2 in t^2, for |t| <= 5/2",
                 lambda s: (1 - mp.cos(mp.sqrt(s))) / s, angles, 9)  # fmt: skip
    yield fitted("sine_shortfall", "(t - sin t) / t^3 in t^2, on the same range",
                 lambda s: (1 - mp.sinc(mp.sqrt(s))) / s, angles, 8)  # fmt: skip
    yield fitted("sine_remainder", "5040 (t - t^3/6 + t^5/120 - sin t) / t^7 in t^2, on the same range",
                 lambda s: 5040 * (1 - s / 6 + s * s / 120 - mp.sinc(mp.sqrt(s))) / s**3,
                 angles, 8)  # fmt: skip

    def rice(t: mp.mpf) -> tuple[mp.mpf, mp.mpf]:
        return skewness_and_kurtosis(lambda order: rice_moment(t, order))

    far = chebyshev_nodes(0, RICE_SERIES_LIMIT**-2, 40)
    yield f"constexpr double rice_series_limit = {RICE_SERIES_LIMIT};"
    yield fitted("rice_variance", "Rice's variance for sigma = 1, in 1/nu^2, past that limit",
                 lambda t: rice_moment(t, 2) - rice_moment(t, 1) ** 2, far, 9)  # fmt: skip
    yield fitted("rice_skewness", "Its skewness times nu^3", lambda t: rice(t)[0] / t**1.5, far, 11)
    yield fitted("rice_kurtosis", "Its excess kurtosis times nu^4", lambda t: rice(t)[1] / t**2, far, 12)
    yield f"constexpr double von_mises_quadrature_limit = {VON_MISES_QUADRATURE_LIMIT};"
    yield fitted("von_mises_kurtosis", "Von Mises's excess kurtosis times kappa, in 1/kappa, past that limit",
                 lambda t: von_mises_kurtosis(1 / t) / t,
                 chebyshev_nodes(0, 1 / VON_MISES_QUADRATURE_LIMIT, 40), 14)  # fmt: skip
    with mp.workprec(1400):
        digits = [mp.floor(mp.ldexp(1 / (2 * mp.pi), 53 * i)) % 2**53 for i in range(1, 24)]
    yield "// The digits of 1 / (2 pi) in base 2^53.\n" + table("turn_digits", digits)


if __name__ == "__main__":
    write_header(HEADER, "Written by tools/fit_bessel_coefficients.py; do not edit.", sections())
