"""The categorical and the Dirichlet in PyTorch."""

import math
from collections.abc import Sequence
from typing import Any, ClassVar

import torch
from distlib.finite.weighted import rounding_of_sum
from distlib.gradients.interface import CategoricalMembers, DirichletMembers
from distlib.random.context import RngLike
from distlib.torch.laws import Law, Univariate, divergence
from distlib.torch.operators import evaluate
from torch import Tensor
from torch.distributions import constraints, register_kl


class Categorical(CategoricalMembers[Tensor], Univariate, torch.distributions.Categorical):
    """The categorical law. It is also PyTorch's class of that name, so a mixture takes it for its weights.

    As there, its attributes are normalised, whichever parameter it was given.
    """

    arg_constraints: ClassVar[dict[str, Any]] = {"p": constraints.simplex, "logits": constraints.real_vector}

    def __init__(
        self,
        p: Any = None,
        *,
        weights: Any = None,
        logits: Any = None,
        rng: RngLike = None,
        validate_args: bool | None = None,
    ) -> None:
        Law.__init__(self, p, weights=weights, logits=logits, rng=rng, validate_args=validate_args)
        self._num_events = self._param.shape[-1]

    def sample(self, sample_shape: Sequence[int] = ()) -> Tensor:
        """Return int64 draws of the shape ``sample_shape + batch_shape``."""
        return self._constant_draws(sample_shape, torch.int64)

    @property
    def p(self) -> Tensor:
        """The probabilities. Aliases: ``probs``, ``weights``."""
        given = self._param
        return given.softmax(-1) if self._is_log else given / given.sum(-1, keepdim=True)

    probs = weights = p

    @property
    def logits(self) -> Tensor:
        """Their logarithms."""
        if self._is_log:
            return self._param.log_softmax(-1)
        # The inner choice keeps the logarithm of zero out of the gradient.
        p = self.p
        return torch.where(p == 0, -math.inf, torch.where(p == 0, 1, p).log())

    @property
    def _is_log(self) -> bool:
        return self._names[0] == "logits"

    @property
    def _param(self) -> Tensor:
        """The parameter as it was given, under PyTorch's name for that."""
        return self._parameters()[0]

    def _held(self, name: str) -> Any:
        return super()._held("_param")

    def _replace(self, name: str, value: Any) -> None:
        super()._replace("_param", value)


class Dirichlet(DirichletMembers[Tensor], Law):
    """`distlib.distributions.DirichletDistribution`, with the concentrations `alpha` along the last axis."""

    arg_constraints: ClassVar[dict[str, Any]] = {"alpha": constraints.independent(constraints.positive, 1)}
    support, has_rsample, _xp = constraints.simplex, True, torch

    def __init__(self, alpha: Any, *, rng: RngLike = None, validate_args: bool | None = None) -> None:
        super().__init__(alpha, rng=rng, validate_args=validate_args)
        self._event_shape = self.alpha.shape[-1:]

    def rsample(self, sample_shape: Sequence[int] = ()) -> Tensor:
        """Return the draws of `sample`, with their gradient."""
        return self._with_gradient(self.sample(sample_shape))

    def _validate_sample(self, value: Tensor) -> None:
        # PyTorch allows a sum to miss one by 1e-6, which is less than a 16-bit draw's rounding.
        total = value.detach().double().sum(-1, keepdim=True)
        is_near = (total - 1).abs() <= rounding_of_sum(value, self.event_shape[0])
        super()._validate_sample(value.detach() / torch.where(is_near, total, 1) if value.dim() else value)

    def _of_marginals(self, member: str, *inputs: Tensor) -> Tensor:
        return evaluate("Dirichlet marginal", member, list(inputs), self._dtype)


register_kl(Categorical, Categorical)(divergence)
register_kl(Dirichlet, Dirichlet)(divergence)
