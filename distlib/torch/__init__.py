"""Every family as a ``torch.distributions.Distribution``, with exact gradients.

Each has the short name, the parameters and the defaults of its class in `distlib.distributions`. `Univariate`
documents their members.
"""

from typing import TYPE_CHECKING

from distlib.core.extras import import_extra

import_extra("torch", "torch")

from distlib.torch.laws import Law, Univariate, families  # noqa: E402
from distlib.torch.vectors import Categorical, Dirichlet  # noqa: E402

__all__ = ["Categorical", "Dirichlet", "Law", "Univariate"]

for _class in families():
    globals()[_class.__name__] = _class
    __all__.append(_class.__name__)

if TYPE_CHECKING:

    def __getattr__(name: str) -> type[Univariate]: ...
