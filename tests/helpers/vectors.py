"""A table of the continuous laws of vectors."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
import pytest

from distlib.distributions import (
    CopulaDistribution,
    DirichletDistribution,
    ExponentialDistribution,
    MultivariateNormalDistribution,
    MultivariateTDistribution,
    NormalDistribution,
)

CORRELATION = np.array([[1, 0.625, -0.25], [0.625, 1, 0.125], [-0.25, 0.125, 1]])
COVARIANCE = CORRELATION * np.outer([2, 0.5, 3], [2, 0.5, 3])
SINGULAR = np.array([[1.0, 2, 0], [2, 5, 1], [0, 1, 1]])


def random_covariance(length, condition=10.0, seed=0):
    rotation = np.linalg.qr(np.random.default_rng(seed).normal(size=(length, length)))[0]
    matrix = rotation * np.geomspace(1, 1 / condition, length) @ rotation.T
    return (matrix + matrix.T) / 2


def _copula(rng, scale, correlation, df, **options):
    marginals = [
        ExponentialDistribution(None, scale, **options),
        NormalDistribution(),
        ExponentialDistribution(None, 3),
    ]
    return CopulaDistribution(rng, marginals, correlation, df, **options)


class VectorLaw(NamedTuple):
    """A way to build laws of three coordinates, and parameters that take each branch of the sampler."""

    name: str
    build: Callable
    rows: list

    def __call__(self, rng=None, parameters=None, **options):
        return self.build(rng, *(self.rows[0] if parameters is None else parameters), **options)

    def mixed(self, count):
        """Return parameters whose batch runs through the rows."""
        return [
            np.array([column[i % len(column)] for i in range(count)], float)
            for column in zip(*self.rows, strict=True)
        ]


VECTOR_LAWS = [
    VectorLaw(
        "Dirichlet",
        DirichletDistribution,
        [([2, 0.5, 7],), ([1, 1, 1],), ([1e-300, 3e-300, 1e-300],), ([1e12, 3, 0.01],)],
    ),
    VectorLaw(
        "MultivariateNormal",
        MultivariateNormalDistribution,
        [([1, -2, 0], COVARIANCE), ([0, 0, 5], SINGULAR), ([0, 1, 0], np.diag([1e-20, 0, 1e20]))],
    ),
    VectorLaw(
        "MultivariateT",
        MultivariateTDistribution,
        [(4.5, [1, -2, 0], COVARIANCE), (0.5, [0, 0, 5], SINGULAR), (np.inf, [0, 1, 0], CORRELATION)],
    ),
    VectorLaw(
        "Copula", _copula, [(2, CORRELATION, 4), (0.5, CORRELATION, np.inf), (1, np.ones((3, 3)), 1e-3)]
    ),
]
every_vector_law = pytest.mark.parametrize("family", VECTOR_LAWS, ids=lambda row: row.name)
