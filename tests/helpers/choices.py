"""The children, permutations and choices that ``tests/frozen/choices.jsonl`` pins."""

import numpy as np

from distlib.dispatch.intake import to_host
from distlib.distributions import UniformDistribution
from distlib.random import Generator
from tests import frozen

_WEIGHTS = (np.arange(3000) * 7919 % 101).reshape(3, 1000)
_EXTREME = np.ldexp(np.tile([1.0, 3, 0, 5], 50), np.repeat([-1074, -1030, 0, 500, 1020], 40))


def _uniforms(rng):
    return UniformDistribution(rng, 0, 1).sample(100)


CHOICES = {
    "child of a number": lambda rng: _uniforms(rng.child(7)),
    "child of the extreme numbers": lambda rng: _uniforms(rng.child(2**64 - 1, 0, -(2**63))),
    "child of strings": lambda rng: _uniforms(rng.child("", "día \U0001f600", "\ud800")),
    "spawn of a child": lambda rng: _uniforms(rng.child("a", 1).spawn(2)[1]),
    "permutation": lambda rng: rng.permutation(100_000),
    "with replacement": lambda rng: rng.choice(1000, (50, 40)),
    "with replacement from 2**53": lambda rng: rng.choice(2**53, 2000),
    "all without replacement": lambda rng: rng.choice(5000, 5000, replace=False),
    "few without replacement": lambda rng: rng.choice(10**12, 2000, replace=False),
    "without replacement from 2**53": lambda rng: rng.choice(2**53, 2000, replace=False),
    "weighted with replacement": lambda rng: rng.choice(1000, 700, weights=_WEIGHTS),
    "weighted without replacement": lambda rng: rng.choice(1000, 70, replace=False, weights=_WEIGHTS),
    "weights of every scale": lambda rng: rng.choice(200, 150, replace=False, weights=_EXTREME),
}


def choice_digest(name, device="cpu", threads=None):
    """Digest the result, and how far it moved the generator."""
    rng = Generator(frozen.SEED, device=device, threads=threads).advance(frozen.START)
    return f"{frozen.digest(to_host(CHOICES[name](rng)))}+{rng.position - frozen.START}"
