"""Plain Newton steps and closed curvatures serve the usual fits, and agree with the safeguarded search."""

import numpy as np
import pytest
from scipy import special

from distlib import distributions as d
from distlib.dispatch.fused import Fused
from distlib.distributions.gamma import gamma_shape
from distlib.flat.chunks import computing_on
from distlib.likelihood import means, regression_means
from distlib.model.kernel_family import KernelFamily
from distlib.model.points import Points
from distlib.random import Generator
from distlib.search import direct, plain, starts, verdict
from tests.helpers.families import BY_NAME, FAMILIES

CURVED = [
    family
    for family in FAMILIES
    if family.cls._curvature is not KernelFamily._curvature and not family.cls._search.kinks
]


def sample(family, is_censored):
    law = family(None, Generator(5))
    x, ends = law.sample((2, 150))
    options = {"fixed": {name: getattr(law, name) for name, own in law._domains.items() if own.whole}}
    if is_censored:
        # Some bounds lie below the support, and say nothing.
        ends = np.where(np.arange(150) % 3, np.inf, np.where(np.arange(150) % 10, ends, -3))
        x, options["right_censored"] = np.minimum(x, ends), x > ends
    return x, options


def assert_alike(fit, other):
    assert fit.converged
    assert fit.log_likelihood == pytest.approx(other.log_likelihood, rel=1e-11)
    for name, error in other.standard_errors.items():
        assert fit.parameters[name] == pytest.approx(other.parameters[name], rel=1e-8, abs=1e-8 * error)
        assert fit.standard_errors[name] == pytest.approx(error, rel=1e-4, nan_ok=True)


def refuse(*_, **__):
    raise AssertionError("the safeguarded search has run")


@pytest.mark.parametrize("is_censored", [False, True])
@pytest.mark.parametrize("name", ["Normal", "Weibull", "Gamma", "Beta", "Logistic", "GammaPoisson"])
def test_a_usual_fit_needs_no_safeguard(name, is_censored, monkeypatch):
    x, options = sample(BY_NAME[name], is_censored)
    with monkeypatch.context() as patch:
        for module in starts, verdict:
            patch.setattr(module, "climb_plainly", plain.climb)
        expected = BY_NAME[name].cls.fit(x, **options)
    if not is_censored:
        monkeypatch.setattr(plain, "climb", refuse)
    assert_alike(BY_NAME[name].cls.fit(x, **options), expected)


@pytest.mark.parametrize("is_censored", [False, True])
@pytest.mark.parametrize("family", CURVED, ids=lambda family: family.name)
def test_closed_curvatures_agree_with_differences(family, is_censored, monkeypatch):
    x, options = sample(family, is_censored)
    column = np.linspace(-1, 1, x.size)
    every = [None, *({name: column} for name in family.cls._names if name not in options["fixed"])]
    closed = [family.cls.fit(x, covariates=own, **options) for own in every]
    for module in means, regression_means:
        monkeypatch.setattr(module, "are_stated", lambda *_: False)
    for fit, own in zip(closed, every, strict=True):
        assert_alike(fit, family.cls.fit(x, covariates=own, **options))


def test_an_exposure_enters_the_curvature(monkeypatch):
    exposure, group = np.linspace(0.5, 9, 60), np.arange(60) % 2
    x = d.PoissonDistribution(Generator(1), 2 * exposure).sample()
    monkeypatch.setattr(plain, "climb", refuse)
    monkeypatch.setattr(direct, "climb_from", refuse)
    fit = d.PoissonDistribution.fit(x, exposure=exposure)
    assert fit.standard_errors["rate"] == pytest.approx(x.sum() ** 0.5 / exposure.sum(), rel=1e-12)
    fit = d.PoissonDistribution.fit(x, exposure=exposure, covariates={"rate": group})
    assert fit.standard_errors["rate.intercept"] == pytest.approx(x[group == 0].sum() ** -0.5, rel=1e-4)


def test_the_gamma_shape_solves_its_equation():
    x = np.stack([np.ones(40), np.geomspace(1e-300, 0.5, 40)], 1)
    with computing_on("cpu"):
        shape = gamma_shape(Points(x))
    gap = np.log(x.mean(1)) - np.log(x).mean(1)
    assert np.log(shape) - special.digamma(shape) == pytest.approx(gap, rel=1e-13)


def test_a_fused_formula_gives_each_result_the_shape_that_it_needs():
    x, a = np.arange(6.0).reshape(2, 3), np.array([[2.0], [5.0]])
    of_a, of_both = Fused(lambda x, a: [1 / a, x * a + 1], 2)(x, a)
    assert (of_a.tolist(), of_both.tolist()) == ((1 / a).tolist(), (x * a + 1).tolist())
