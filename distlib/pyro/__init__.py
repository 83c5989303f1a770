"""The laws of `distlib.torch` as Pyro's distributions, under the same names.

Pyro calls a law's ``shape()``, so a parameter of that name is read as ``law.get_args()["shape"]``.
"""

from typing import TYPE_CHECKING

from distlib.core.extras import import_extra

import_extra("pyro", "pyro")

from distlib.pyro.laws import CLASSES  # noqa: E402
from distlib.torch import Univariate  # noqa: E402

globals().update(CLASSES)
__all__ = list(CLASSES)

if TYPE_CHECKING:

    def __getattr__(name: str) -> type[Univariate]: ...
