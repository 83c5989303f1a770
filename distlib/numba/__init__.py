"""Every family inside Numba's compiled functions, with the bits that `distlib.distributions` gives.

Each has the short name, the parameters and the defaults of its class there, and `Law` documents their
members. Importing this module also lets compiled functions take and return a `Generator`.
"""

from typing import TYPE_CHECKING

from distlib.core.extras import import_extra

import_extra("numba", "numba")

from distlib.numba import compiled_laws, lost_errors  # noqa: E402
from distlib.numba.laws import LAWS, Law  # noqa: E402

__all__ = ["Law", *LAWS]

globals().update(LAWS)
for _class in LAWS.values():
    compiled_laws.register(_class)
lost_errors.keep_errors()

if TYPE_CHECKING:

    def __getattr__(name: str) -> type[Law]: ...
