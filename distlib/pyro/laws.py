"""What Pyro asks of a distribution beyond the members of a PyTorch law."""

import inspect
from typing import Any

from torch.distributions import biject_to, constraints, transform_to

from distlib.gradients.classes import with_mixin
from distlib.gradients.loc_scale import mixins_for, own_names
from distlib.gradients.twins import twin_name
from distlib.torch import classes
from distlib.torch.constraints import CONSTRAINTS
from pyro import distributions
from pyro.distributions.torch_distribution import TorchDistributionMixin


class _DerivedInPyro:
    support = constraints.dependent_property(
        lambda law: CONSTRAINTS.latent_support(law, biject_to, transform_to), event_dim=0
    )

    def _derive_from(self: Any, base: Any) -> None:
        super()._derive_from(base)  # type: ignore[misc]
        # A guide's density jumps at an atom, so a draw's gradient would leave the ELBO's biased.
        self._jumps |= self._method == "clip"


class _WithoutMarginal:
    """A law that can be enumerated, but whose family does not hold its own posterior."""

    def __init__(self, *arguments: Any, **keywords: Any) -> None:
        # This is how Pyro makes a site's marginal.
        if not arguments and keywords.keys() == {"logits"}:
            raise TypeError(
                f"{type(self).__name__}() needs more than logits. It takes {inspect.signature(type(self))}. "
                "Pyro's compute_marginals and sample_posterior need a site of two values or a categorical "
                "one: use infer_discrete, or sample Categorical(logits=law.log_prob(counts))"
            )
        super().__init__(*arguments, **keywords)


def _bases_of(cls: Any) -> tuple[type, ...]:
    if hasattr(cls, "_method"):
        return _WithoutMarginal, _DerivedInPyro, cls, TorchDistributionMixin
    lacks_marginal = cls.has_enumerate_support and not (cls._forms and len(cls._names) == 1)
    return *(_WithoutMarginal,) * lacks_marginal, *mixins_for(cls), cls, TorchDistributionMixin


def _complete(cls: Any) -> None:
    # Pyro's reparametrisers look for a location and a scale among these.
    theirs = {own: name for name, own in own_names(cls).items()}
    cls.arg_constraints = {theirs.get(name, name): x for name, x in cls.arg_constraints.items()}
    if cls.support is constraints.boolean:
        # Pyro gives one logit to the marginal of its own law of two values, and a row of them to any other.
        getattr(distributions, str(twin_name(cls))).register(cls)


CLASSES = with_mixin(classes.CLASSES.values(), _bases_of, "distlib.pyro")
for _class in CLASSES.values():
    _complete(_class)
