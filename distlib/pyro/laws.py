"""What Pyro asks of a distribution beyond the members of a PyTorch law."""

from typing import Any

from torch.distributions import biject_to, constraints, transform_to

from distlib.gradients.classes import with_mixin
from distlib.torch import classes
from distlib.torch.constraints import CONSTRAINTS
from pyro.distributions.torch_distribution import TorchDistributionMixin


class _DerivedInPyro:
    support = constraints.dependent_property(
        lambda law: CONSTRAINTS.latent_support(law, biject_to, transform_to), event_dim=0
    )

    def _derive_from(self: Any, base: Any) -> None:
        super()._derive_from(base)  # type: ignore[misc]
        # A guide's density jumps at an atom, so a draw's gradient would leave the ELBO's biased.
        self._jumps |= self._method == "clip"


def _bases_of(cls: Any) -> tuple[type, ...]:
    return *(_DerivedInPyro,) * hasattr(cls, "_method"), cls, TorchDistributionMixin


CLASSES = with_mixin(classes.CLASSES.values(), _bases_of, "distlib.pyro")
