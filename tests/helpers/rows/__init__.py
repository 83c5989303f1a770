"""A row of the table in `tests.helpers.families`, and the sources of its random parameters."""

import importlib
import itertools
import re
from collections.abc import Callable
from typing import NamedTuple

import attrs
import mpmath as mp
import numpy as np

from distlib import distributions
from tests.helpers.oracle import laws


class Mild:
    """Picks the parameters of everyday use, from a source of uniforms."""

    decades = (-2, 2)
    shape_decades = (-1, 2)
    count_limit = 2000

    def __init__(self, uniform):
        self.uniform = uniform

    def between(self, low, high):
        return low + (high - low) * self.uniform()

    def choice(self, *options):
        return options[min(int(self.uniform() * len(options)), len(options) - 1)]

    def scale(self):
        return 10 ** self.between(*self.decades)

    def placed(self):
        """Return a location and a scale."""
        scale = self.scale()
        return scale * self.between(-5, 5), scale

    def shape(self):
        return 10 ** self.between(*self.shape_decades)

    def probability(self):
        return self.between(0.01, 0.99)

    def count(self, limit=None):
        limit = self.count_limit if limit is None else min(limit, self.count_limit)
        return min(int((limit + 1) ** self.uniform()), limit)

    def ordered(self, count):
        start, scale = self.placed()
        return tuple(
            itertools.accumulate([start, *(scale * self.between(0.05, 1) for _ in range(count - 1))])
        )


class Wild(Mild):
    """Picks from the whole range that the documented accuracy covers, and often from its middle."""

    count_limit = 2**53

    def scale(self):
        return 10 ** (self.between(-1, 1) * self.choice(1, 10, 290))

    def placed(self):
        scale = self.scale()
        return scale * self.choice(0, 1, -1) * 10 ** self.between(-3, 8), scale

    def shape(self):
        return 10 ** self.between(*self.choice((-10, 15.95), (-2, 1), (0, 4)))

    def probability(self):
        small = 10 ** -self.between(0, self.choice(1, 16, 300))
        return self.choice(small, min(1 - small, 1 - 2**-53), self.uniform())

    def count(self, limit=None):
        return super().count(min(self.choice(100, 10**5, 2**53), 2**53 if limit is None else limit))

    def ordered(self, count):
        start, scale = self.placed()
        steps = [scale * self.choice(0, 1, 1, 1e-6) * self.uniform() for _ in range(count - 2)] + [scale]
        return tuple(itertools.accumulate([start, *self.choice(steps, steps[::-1])]))


class Family(NamedTuple):
    name: str
    pick: Callable
    """Takes a Mild or a Wild, and gives parameters."""
    scipy: Callable
    samplers: list[tuple]
    """Parameters on both sides of each switch of sampling algorithm. The first are ordinary."""
    edges: tuple[tuple, ...] = ()
    """Degenerate and extreme parameters, and those of faults that other libraries have had."""
    bound: float = 1e-12
    """The greatest error that the tests allow: about twice what is measured."""
    oracle: Callable | None = None
    """Takes mpmath parameters, and gives an `Exact`. By default its namesake in `oracle.laws`."""
    summaries: Callable | None = None
    """The same for a `Summaries`, and `tests.helpers.oracle.summaries`."""
    hard: tuple[tuple, ...] = ()
    """More parameters for the summaries: each domain's ends, and the seams between methods."""

    is_users = False

    def exact(self, parameters):
        return (self.oracle or getattr(laws, self.snake_name))(*map(mp.mpf, parameters))

    @property
    def cls(self):
        return getattr(
            importlib.import_module(f"distlib.distributions.{self.snake_name}"), f"{self.name}Distribution"
        )

    @property
    def snake_name(self):
        return re.sub("(?<=[a-z])(?=[A-Z])", "_", self.name).lower()

    @property
    def is_discrete(self):
        return issubclass(self.cls, distributions.DiscreteDistribution)

    @property
    def parameter_names(self):
        return [field.name for field in attrs.fields(self.cls) if field.name not in ("rng", "validate")]

    def __call__(self, parameters=None, rng=None, **options):
        given = self.samplers[0] if parameters is None else parameters
        return self.cls(rng, **dict(zip(self.cls._names, given, strict=False)), **options)

    def mixed(self, count):
        """Return arrays of parameters that cycle through `samplers`."""
        return tuple(np.resize(np.array(column, float), count) for column in zip(*self.samplers, strict=True))
