"""Every family as a JAX pytree, with exact gradients. The work runs on the CPU.

Each has the short name, the parameters and the defaults of its class in `distlib.distributions`. `Univariate`
documents their members.
"""

from typing import TYPE_CHECKING

from distlib.core.extras import import_extra

import_extra("jax", "jax")

from distlib.gradients.classes import derived_classes, family_classes  # noqa: E402
from distlib.jax import vectors  # noqa: E402
from distlib.jax.laws import Derived, Law, Univariate  # noqa: E402

Univariate._derived = derived_classes(Derived, __name__)
_MADE = *family_classes({"number": Univariate}, __name__), *vectors.CLASSES, *Univariate._derived.values()
CLASSES = {cls.__name__: cls for cls in _MADE}

globals().update(CLASSES)
__all__ = ["Law", "Univariate"]
__all__ += CLASSES

if TYPE_CHECKING:

    def __getattr__(name: str) -> type[Univariate]: ...
