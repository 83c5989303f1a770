"""Probability distributions. `UnivariateDistribution` documents the members that they all have."""

import importlib.util
import re
import sys
from types import ModuleType
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from distlib.derived.mixture import MixtureDistribution
    from distlib.distributions.bernoulli import BernoulliDistribution
    from distlib.distributions.beta import BetaDistribution
    from distlib.distributions.beta_binomial import BetaBinomialDistribution
    from distlib.distributions.binomial import BinomialDistribution
    from distlib.distributions.burr import BurrDistribution
    from distlib.distributions.cauchy import CauchyDistribution
    from distlib.distributions.chi_squared import ChiSquaredDistribution
    from distlib.distributions.exponential import ExponentialDistribution
    from distlib.distributions.f import FDistribution
    from distlib.distributions.folded_normal import FoldedNormalDistribution
    from distlib.distributions.gamma import GammaDistribution
    from distlib.distributions.gamma_poisson import GammaPoissonDistribution
    from distlib.distributions.generalized_extreme_value import GeneralizedExtremeValueDistribution
    from distlib.distributions.generalized_gamma import GeneralizedGammaDistribution
    from distlib.distributions.generalized_pareto import GeneralizedParetoDistribution
    from distlib.distributions.geometric import GeometricDistribution
    from distlib.distributions.gumbel import GumbelDistribution
    from distlib.distributions.hypergeometric import HypergeometricDistribution
    from distlib.distributions.inverse_gamma import InverseGammaDistribution
    from distlib.distributions.inverse_gaussian import InverseGaussianDistribution
    from distlib.distributions.johnson_su import JohnsonSUDistribution
    from distlib.distributions.laplace import LaplaceDistribution
    from distlib.distributions.levy import LevyDistribution
    from distlib.distributions.log_logistic import LogLogisticDistribution
    from distlib.distributions.log_normal import LogNormalDistribution
    from distlib.distributions.log_uniform import LogUniformDistribution
    from distlib.distributions.logarithmic import LogarithmicDistribution
    from distlib.distributions.logistic import LogisticDistribution
    from distlib.distributions.nakagami import NakagamiDistribution
    from distlib.distributions.negative_binomial import NegativeBinomialDistribution
    from distlib.distributions.noncentral_chi_squared import NoncentralChiSquaredDistribution
    from distlib.distributions.noncentral_f import NoncentralFDistribution
    from distlib.distributions.noncentral_t import NoncentralTDistribution
    from distlib.distributions.normal import NormalDistribution
    from distlib.distributions.pareto import ParetoDistribution
    from distlib.distributions.poisson import PoissonDistribution
    from distlib.distributions.rayleigh import RayleighDistribution
    from distlib.distributions.rice import RiceDistribution
    from distlib.distributions.skellam import SkellamDistribution
    from distlib.distributions.skew_normal import SkewNormalDistribution
    from distlib.distributions.t import TDistribution
    from distlib.distributions.trapezoidal import TrapezoidalDistribution
    from distlib.distributions.triangular import TriangularDistribution
    from distlib.distributions.truncated_normal import TruncatedNormalDistribution
    from distlib.distributions.uniform import UniformDistribution
    from distlib.distributions.uniform_discrete import UniformDiscreteDistribution
    from distlib.distributions.von_mises import VonMisesDistribution
    from distlib.distributions.weibull import WeibullDistribution
    from distlib.distributions.zeta import ZetaDistribution
    from distlib.distributions.zipf import ZipfDistribution
    from distlib.model.continuous import ContinuousDistribution
    from distlib.model.discrete import DiscreteDistribution
    from distlib.model.distribution import Distribution
    from distlib.model.mixed import MixedDistribution
    from distlib.model.univariate import UnivariateDistribution
    from distlib.multivariate.base import MultivariateDistribution
    from distlib.multivariate.categorical import CategoricalDistribution
    from distlib.multivariate.copula import CopulaDistribution
    from distlib.multivariate.dirichlet import DirichletDistribution
    from distlib.multivariate.empirical import EmpiricalDistribution
    from distlib.multivariate.hypergeometric import MultivariateHypergeometricDistribution
    from distlib.multivariate.multinomial import MultinomialDistribution
    from distlib.multivariate.normal import MultivariateNormalDistribution
    from distlib.multivariate.t import MultivariateTDistribution

__all__ = [
    "BernoulliDistribution",
    "BetaBinomialDistribution",
    "BetaDistribution",
    "BinomialDistribution",
    "BurrDistribution",
    "CategoricalDistribution",
    "CauchyDistribution",
    "ChiSquaredDistribution",
    "ContinuousDistribution",
    "CopulaDistribution",
    "DirichletDistribution",
    "DiscreteDistribution",
    "Distribution",
    "EmpiricalDistribution",
    "ExponentialDistribution",
    "FDistribution",
    "FoldedNormalDistribution",
    "GammaDistribution",
    "GammaPoissonDistribution",
    "GeneralizedExtremeValueDistribution",
    "GeneralizedGammaDistribution",
    "GeneralizedParetoDistribution",
    "GeometricDistribution",
    "GumbelDistribution",
    "HypergeometricDistribution",
    "InverseGammaDistribution",
    "InverseGaussianDistribution",
    "JohnsonSUDistribution",
    "LaplaceDistribution",
    "LevyDistribution",
    "LogLogisticDistribution",
    "LogNormalDistribution",
    "LogUniformDistribution",
    "LogarithmicDistribution",
    "LogisticDistribution",
    "MixedDistribution",
    "MixtureDistribution",
    "MultinomialDistribution",
    "MultivariateDistribution",
    "MultivariateHypergeometricDistribution",
    "MultivariateNormalDistribution",
    "MultivariateTDistribution",
    "NakagamiDistribution",
    "NegativeBinomialDistribution",
    "NoncentralChiSquaredDistribution",
    "NoncentralFDistribution",
    "NoncentralTDistribution",
    "NormalDistribution",
    "ParetoDistribution",
    "PoissonDistribution",
    "RayleighDistribution",
    "RiceDistribution",
    "SkellamDistribution",
    "SkewNormalDistribution",
    "TDistribution",
    "TrapezoidalDistribution",
    "TriangularDistribution",
    "TruncatedNormalDistribution",
    "UniformDiscreteDistribution",
    "UniformDistribution",
    "UnivariateDistribution",
    "VonMisesDistribution",
    "WeibullDistribution",
    "ZetaDistribution",
    "ZipfDistribution",
]

# Every other class is a family, in the module of this folder that has its name.
_IN_OTHER_FOLDERS = {
    "CategoricalDistribution": "distlib.multivariate.categorical",
    "ContinuousDistribution": "distlib.model.continuous",
    "CopulaDistribution": "distlib.multivariate.copula",
    "DirichletDistribution": "distlib.multivariate.dirichlet",
    "DiscreteDistribution": "distlib.model.discrete",
    "Distribution": "distlib.model.distribution",
    "EmpiricalDistribution": "distlib.multivariate.empirical",
    "MixedDistribution": "distlib.model.mixed",
    "MixtureDistribution": "distlib.derived.mixture",
    "MultinomialDistribution": "distlib.multivariate.multinomial",
    "MultivariateDistribution": "distlib.multivariate.base",
    "MultivariateHypergeometricDistribution": "distlib.multivariate.hypergeometric",
    "MultivariateNormalDistribution": "distlib.multivariate.normal",
    "MultivariateTDistribution": "distlib.multivariate.t",
    "UnivariateDistribution": "distlib.model.univariate",
}

if not TYPE_CHECKING:

    class _Facade(ModuleType):
        """Imports each class, or its module, on first use.

        So a program loads only its own families, and the folders that are exported here can lie above them.
        """

        def __getattr__(self, name: str) -> type | ModuleType:
            if name not in __all__:
                if name.isidentifier() and name[0] != "_" and importlib.util.find_spec(f"{__name__}.{name}"):
                    return importlib.import_module(f"{__name__}.{name}")
                raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
            words = re.findall("[A-Z][a-z]+|[A-Z]+$", name.removesuffix("Distribution"))
            module = _IN_OTHER_FOLDERS.get(name) or f"{__name__}.{'_'.join(words).lower()}"
            globals()[name] = found = getattr(importlib.import_module(module), name)
            return found

        def __dir__(self) -> list[str]:
            return __all__

        # Programs list the laws with vars(), which a module's own __getattr__ would not see.
        @property
        def __dict__(self) -> dict[str, object]:
            for name in __all__:
                getattr(self, name)
            return globals()

    sys.modules[__name__].__class__ = _Facade
