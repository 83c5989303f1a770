"""The Dirichlet law, and those with a matrix."""

import numpy as np

from distlib.distributions import DirichletDistribution, MultivariateNormalDistribution
from tests.helpers.vectors import VECTOR_LAWS, random_covariance


def draws():
    for family in VECTOR_LAWS:
        family().sample(37, dtype="float32")
        family(None, family.mixed(5)).sample((7, 5))


def dirichlet_densities():
    alpha = [[2, 0.5, 7, 1], [1e-300, 1, 1e300, 3], [1e12, 2e12, 1e12, 4e12], [1, -1, np.nan, 1]]
    x = [
        [0.125, 0.25, 0.125, 0.5],
        [0, 0.5, 0.5, 0],
        [0.5, 0, 0.25, 0.25],
        [5e-324, 0.5, 0.5, 0],
        [1, 1, 1, 1],
    ]
    law = DirichletDistribution(None, np.array(alpha), validate=False)
    law.log_density(np.array(x)[:, None])
    law.sample((5, 4))


def normal_densities():
    matrices = np.array([random_covariance(6, condition) for condition in (2, 1e10)])
    x = (
        np.random.default_rng(0).normal(size=(5, 1, 6))
        * np.array([1, 1e150, 1e300, np.inf, np.nan])[:, None, None]
    )
    for law in (MultivariateNormalDistribution(None, np.ones(6), x) for x in (matrices, matrices[0])):
        law.log_density(x)
        law.sample((9, 2))


def factors():
    root = np.random.default_rng(0).normal(size=(19, 5))
    single, good = root.astype(np.float32), random_covariance(19)
    bad = [np.triu(good), good - 0.2 * np.eye(19), -good, good * np.nan]
    law = MultivariateNormalDistribution(
        None, np.zeros(19), np.array([good, root @ root.T, single @ single.T, *bad]), validate=False
    )
    law.sample()


def long_dirichlet_draws():
    alpha = np.resize([1, 1, 0.25, 3, 1e-300], (2, 291))
    alpha[1, -1] = 0
    DirichletDistribution(None, alpha, validate=False).sample((2, 2))


WORKLOADS = [factors, long_dirichlet_draws, draws, dirichlet_densities, normal_densities]
