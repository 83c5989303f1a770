"""Every family as a JAX pytree, with exact gradients. The work runs on the host's CPU.

Each has the short name, the parameters and the defaults of its class in `distlib.distributions`. `Univariate`
documents their members.
"""

from typing import TYPE_CHECKING

from distlib.core.extras import import_extra

import_extra("jax", "jax")

from distlib.gradients.interface import family_classes  # noqa: E402
from distlib.jax.laws import Law, Univariate  # noqa: E402
from distlib.jax.vectors import Categorical, Dirichlet  # noqa: E402

__all__ = ["Categorical", "Dirichlet", "Law", "Univariate"]

for _class in family_classes(Univariate, __name__):
    globals()[_class.__name__] = _class
    __all__.append(_class.__name__)

if TYPE_CHECKING:

    def __getattr__(name: str) -> type[Univariate]: ...
