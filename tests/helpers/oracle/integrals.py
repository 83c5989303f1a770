"""Expectations by quadrature of the oracle's densities. The points span each law and include its kinks."""

import mpmath as mp

from tests.helpers.oracle.derived import Law, Laws, mean_of
from tests.helpers.references import stored

HEAVY = ("Cauchy", "Levy")


def law_of(family, parameters):
    return Law(family.exact(parameters), family.is_discrete)


@stored
@mp.workdps(20)
def expectations(family, parameters, points, middle, limit, level, quantile):
    """Return the mean of a function with a step, the limited mean and the expected shortfall."""
    law, points = law_of(family, parameters), list(map(mp.mpf, points))
    return (
        mean_of(law, lambda x: mp.atan(x - middle) + (x > limit), points),
        mean_of(law, lambda x: min(x, limit), points),
        mean_of(law, lambda x: max(x - quantile, 0) / (1 - level), points) + quantile,
    )


@stored
@mp.workdps(20)
def integrated_summaries(family, parameters, points):
    """Return the mean, variance, standard deviation, skewness, excess kurtosis and entropy."""
    law, points = law_of(family, parameters), list(map(mp.mpf, points))
    mean = mean_of(law, lambda x: x, points)
    second, third, fourth = (mean_of(law, lambda x, k=k: (x - mean) ** k, points) for k in (2, 3, 4))
    entropy = mean_of(law, lambda x: -mp.log(law.density(x)), points)
    return mean, second, mp.sqrt(second), third / second**1.5, fourth / second**2 - 3, entropy


def wider_law(family, laws):
    """Return a law that covers the family's ordinary one. `laws` are the library's or the oracle's."""
    if family.name == "Skellam":
        return laws.Skellam(40, 30)
    return laws.NegativeBinomial(1, 0.01) - 20 if family.is_discrete else laws.Cauchy(1, 3)


@stored
@mp.workdps(20)
def divergence_from_wider(family, parameters, points):
    law, other, points = law_of(family, parameters), wider_law(family, Laws()), list(map(mp.mpf, points))
    if family.name in HEAVY:
        points += [sign * mp.mpf(10) ** k for sign in (1, -1) for k in range(40)]
    return mean_of(law, lambda x: mp.log(law.density(x) / other.density(x)), points)


NEAR = {
    "Logistic": lambda laws, x: laws.Logistic(x, 2 * x),
    "T": lambda laws, x: laws.T(x),
    "Gamma": lambda laws, x: laws.Gamma(2, x).truncate(1, 9),
    "NegativeBinomial": lambda laws, x: laws.NegativeBinomial(x, 0.75),
}
"""Laws of one parameter, made from these families."""


@stored
@mp.workdps(55)
def divergence_from_near(family, own, other, points):
    p, q = (NEAR[family.name](Laws(), x) for x in (own, other))

    def integrand(x):
        ratio = q.density(x) / p.density(x)
        return ratio - 1 - mp.log(ratio)

    return mean_of(p, integrand, list(map(mp.mpf, points)))
