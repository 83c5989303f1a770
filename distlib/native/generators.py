"""A generator as the struct that a C++ function or a CUDA kernel takes."""

import numpy as np
from numpy.typing import NDArray

from distlib.random.generator import Generator
from distlib.random.state import whole_number

_LAYOUT = np.dtype([("key", np.uint32, 3), ("position", np.uint64)], align=True)


def reserve(rng: Generator, count: int) -> NDArray[np.void]:
    """Take a generator's next positions for compiled code, and return it as it stood before them.

    Parameters
    ----------
    rng : Generator
        It moves past the positions, so that its later draws do not repeat those of the compiled code.
    count : int
        How many positions that code will use. It may be 0, if the code draws only from children.

    Returns
    -------
    numpy.ndarray
        One ``distlib::Generator``, without an axis. CuPy passes it to a kernel by value, and its ``ctypes``
        attribute points to it.
    """
    if not isinstance(rng, Generator):
        raise TypeError(f"rng must be a distlib.random.Generator, got {rng!r}")
    key, position, _ = rng._reserve(whole_number(count, "count"))
    argument = np.zeros((), _LAYOUT)
    argument["key"], argument["position"] = key, position
    return argument
