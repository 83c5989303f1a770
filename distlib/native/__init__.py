"""What a C++ or CUDA program needs to use every family, with the bits that `distlib.distributions` gives.

The program includes ``<distlib/distlib.hpp>``. ``python -m distlib.native COMPILER`` prints its `options`.
"""

from distlib.native.compilers import include_dir, options
from distlib.native.generators import reserve

__all__ = ["include_dir", "options", "reserve"]
