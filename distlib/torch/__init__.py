"""Every family as a ``torch.distributions.Distribution``, with exact gradients.

Each has the short name, the parameters and the defaults of its class in `distlib.distributions`. `Univariate`
documents their members.
"""

from typing import TYPE_CHECKING

from distlib.core.extras import import_extra

import_extra("torch", "torch")

from distlib.torch.classes import CLASSES  # noqa: E402
from distlib.torch.laws import Law, Univariate  # noqa: E402

globals().update(CLASSES)
__all__ = ["Law", "Univariate"]
__all__ += CLASSES

if TYPE_CHECKING:

    def __getattr__(name: str) -> type[Univariate]: ...
