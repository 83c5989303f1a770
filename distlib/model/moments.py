"""Takes in the moments from which a family finds its parameters."""

import contextlib
from collections.abc import Iterator
from typing import Any

from distlib.core.arrays import Array, broadcast_named
from distlib.dispatch.domains import POSITIVE, Domain
from distlib.dispatch.kernels import in_doubles
from distlib.parameters.parametrized import taken_in


@contextlib.contextmanager
def given_moments(mean: Any, standard_deviation: Any, means: Domain) -> Iterator[list[Array]]:
    """Give both as checked doubles of one shape, and work on their device. `means` is the mean's domain."""
    checked = {
        "mean": taken_in("mean", mean, means),
        "standard_deviation": taken_in("standard_deviation", standard_deviation, POSITIVE),
    }
    shape = broadcast_named([(name, getattr(x, "shape", ())) for name, x in checked.items()])
    with in_doubles(*checked.values()) as (xp, values):
        yield [xp.broadcast_to(x, shape) for x in values]
