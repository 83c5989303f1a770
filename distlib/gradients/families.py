"""Every family that the frameworks have, by the key that a `Call` names it with."""

import functools
from typing import Any

from distlib import distributions
from distlib.distributions.logits import BY_LOGITS
from distlib.gradients.derived import DerivedFamily
from distlib.gradients.dirichlet import DirichletFamily
from distlib.gradients.family import Family
from distlib.gradients.univariate import UnivariateFamily
from distlib.gradients.weights import FORMS, CategoricalFamily, MultinomialFamily
from distlib.model.kernel_family import KernelFamily

FAMILIES: dict[str, Family[Any]] = {
    **{
        cls._short_name: UnivariateFamily(cls)
        for cls in map(functools.partial(getattr, distributions), distributions.__all__)
        if issubclass(cls, KernelFamily)
    },
    **{f"{(cls._form_of or cls)._short_name} {cls._names[-1]}": UnivariateFamily(cls) for cls in BY_LOGITS},
    **{f"Categorical {form}": CategoricalFamily(form) for form in FORMS},
    **{f"Multinomial {form}": MultinomialFamily(form) for form in FORMS},
    "Dirichlet": DirichletFamily(),
}
"""A key is a class's name. A last parameter that stands for another follows after a space."""


@functools.cache
def family_named(key: str) -> Family[Any]:
    """Return one of `FAMILIES`, after the changes whose methods follow its key, each after a dot."""
    name, *methods = key.split(".")
    return DerivedFamily(FAMILIES[name], methods) if methods else FAMILIES[name]
