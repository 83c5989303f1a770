"""Every family that the frameworks have, by the key that a `Call` names it with."""

import functools
import sys
from typing import Any

from distlib import distributions
from distlib.gradients.derived import DerivedFamily
from distlib.gradients.dirichlet import DirichletFamily
from distlib.gradients.family import Family
from distlib.gradients.univariate import UnivariateFamily
from distlib.gradients.weights import FORMS, CategoricalFamily, MultinomialFamily
from distlib.model.kernel_family import KernelFamily

_EXPORTED = [getattr(distributions, name) for name in distributions.__all__]
_OF_KERNELS = [cls for cls in _EXPORTED if issubclass(cls, KernelFamily)]
OTHER_FORMS: list[Any] = [
    form
    for cls in _OF_KERNELS
    for form in vars(sys.modules[cls.__module__]).values()
    if isinstance(form, type) and getattr(form, "_form_of", None) is cls
]
"""The classes that give a family's laws by other parameters. Each is in the module of its ``_form_of``."""

FAMILIES: dict[str, Family[Any]] = {
    **{cls._short_name: UnivariateFamily(cls) for cls in _OF_KERNELS},
    **{f"{cls._form_of._short_name} {cls._names[-1]}": UnivariateFamily(cls) for cls in OTHER_FORMS},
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
