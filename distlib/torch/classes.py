"""Makes PyTorch's class for each family, with its constraints and its divergences."""

from typing import Any

import torch
from distlib.gradients.classes import derived_classes, family_classes
from distlib.gradients.families import FAMILIES
from distlib.gradients.twins import as_own, twin_name
from distlib.torch import vectors
from distlib.torch.constraints import CONSTRAINTS, constrain
from distlib.torch.laws import Derived, Univariate, divergence
from torch.distributions import register_kl


def _has_logits(twin: Any) -> bool:
    # Either form is cached once it has been read. The one that was given came first, and is any `_param`.
    held = vars(getattr(twin, "_categorical", twin))
    given = held.get("_param", next(x for name, x in held.items() if name in ("probs", "logits")))
    return given is held.get("logits")


def _divergence_with_twin(own: Any, other: Any) -> torch.Tensor:
    like = own if hasattr(own, "_family") else other
    return divergence(*(as_own(law, like, _has_logits, CLASSES) for law in (own, other)))


def _complete(cls: Any) -> None:
    family = FAMILIES[cls._family]
    cls.has_rsample = not family.is_discrete
    cls.has_enumerate_support = family.is_discrete and CONSTRAINTS.is_bounded(cls)
    if family.has_divergence:
        register_kl(cls, cls)(divergence)
    if name := twin_name(cls):
        twin = getattr(torch.distributions, name)
        register_kl(cls, twin)(register_kl(twin, cls)(_divergence_with_twin))


_FAMILIES = [*family_classes({"number": Univariate}, "distlib.torch"), *vectors.CLASSES]
Univariate._derived = derived_classes(Derived, "distlib.torch")
CLASSES = {cls.__name__: cls for cls in (*_FAMILIES, *Univariate._derived.values())}
for _class in _FAMILIES:
    _complete(_class)
for _class in CLASSES.values():
    constrain(_class)
Derived.has_enumerate_support = property(CONSTRAINTS.is_enumerable)
