"""Two scenarios of an epidemic, with common random numbers: ``python examples/epidemic.py [towns]``."""

from decimal import Decimal, localcontext
from math import comb

import numpy as np
from harness import size, timed

from distlib.distributions import ExponentialDistribution, PoissonDistribution, UniformDistribution
from distlib.random import Generator

TOWNS, AGENTS, FIRST_CASES, CONTACT = size(20_000), 100, 5, 0.004
# The mean number of days for which a case is infectious and at large.
USUAL, ISOLATED = 5.0, 4.9


def cases(rng: Generator, mean_days: float) -> np.ndarray:
    """Return each town's final count. An agent falls ill once its exposure passes its resistance."""
    uniforms = {x: UniformDistribution(rng.child(x), 0, 1).sample((TOWNS, AGENTS)) for x in ("days", "limit")}
    days = PoissonDistribution(rate=mean_days).from_uniform(uniforms["days"])
    resistance = ExponentialDistribution(scale=1 / CONTACT).from_uniform(uniforms["limit"])
    resistance[:, :FIRST_CASES] = 0
    exposure = np.zeros((TOWNS, 1))
    while True:
        is_ill = resistance <= exposure
        former, exposure = exposure, np.sum(days * is_ill, axis=1, keepdims=True)
        if np.array_equal(former, exposure):
            return is_ill.sum(axis=1)


def expected_cases(mean_days: float) -> float:
    """Solve the triangular equations for the law of the final size. They cancel, and need many digits."""
    n, chances = AGENTS - FIRST_CASES, []
    with localcontext(prec=150):
        for j in range(n + 1):
            # The chance that one case infects none of n - j agents.
            escape = (Decimal(mean_days) * ((-Decimal(CONTACT) * (n - j)).exp() - 1)).exp()
            smaller = sum(comb(n - k, j - k) * p * escape ** (j - k) for k, p in enumerate(chances))
            chances.append(comb(n, j) * escape ** (j + FIRST_CASES) - smaller)
        return FIRST_CASES + float(sum(k * p for k, p in enumerate(chances)))


rng = Generator(11, device="cpu")
usual = timed("distlib", cases, rng.child("shared"), USUAL)
common = usual - cases(rng.child("shared"), ISOLATED)
apart = usual - cases(rng.child("apart"), ISOLATED)
exact = expected_cases(USUAL) - expected_cases(ISOLATED)

print(f"cases that isolation saves in a town of {AGENTS}: exactly {exact:.3f}")
for name, saved in ("common", common), ("separate", apart):
    error = saved.std() / np.sqrt(TOWNS)
    print(f"with {name} numbers {saved.mean():.3f} +- {error:.3f}")
    assert abs(saved.mean() - exact) < 5 * error
print(f"common numbers give {apart.var() / common.var():.0f} times less variance")
assert abs(usual.mean() - expected_cases(USUAL)) < 5 * usual.std() / np.sqrt(TOWNS)
assert common.min() >= 0
assert apart.var() > 5 * common.var()
