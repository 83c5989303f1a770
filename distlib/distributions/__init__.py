"""Probability distributions. `Distribution` documents the members that they all have."""

from distlib.distributions.base import Distribution
from distlib.distributions.binomial import BinomialDistribution
from distlib.distributions.continuous import ContinuousDistribution
from distlib.distributions.discrete import DiscreteDistribution
from distlib.distributions.log_normal import LogNormalDistribution
from distlib.distributions.normal import NormalDistribution
from distlib.distributions.uniform import UniformDistribution
