"""Rows of one law each, with what Python gives for them, for the tests of users' own loops."""

import functools

import numpy as np

from distlib.core.backend import LOG, UPPER
from distlib.core.storage import STORAGES
from distlib.cpu.backend import Cpu
from distlib.random import Generator
from tests.helpers.families import FAMILIES
from tests.helpers.kernels import operands_for

ROWS, WIDTH = 256, 8
FUNCTIONS = {
    "pdf": ("Density", 0),
    "logpdf": ("Density", LOG),
    "cdf": ("Tail", 0),
    "logcdf": ("Tail", LOG),
    "sf": ("Tail", UPPER),
    "logsf": ("Tail", UPPER | LOG),
    "ppf": ("Quantile", 0),
    "isf": ("Quantile", UPPER),
}
MEMBERS = "is_valid", "sample_at", *FUNCTIONS


def generator():
    """Return one whose draws cross into the next high word of the counter."""
    return Generator(5, device="cpu").advance(2**33 - 101)


@functools.cache
def rows_of(index):
    """Return a family's rows of x, q and parameters, and each of `MEMBERS` for them, as doubles.

    The first half are ordinary laws on both sides of each switch of sampler. The rest are awkward, and many
    of those are not laws at all. NaN stands for an error.
    """
    family, half = FAMILIES[index], ROWS // 2
    kernels, cpu = family.cls._kernels, Cpu(1)
    awkward = operands_for(kernels["Quantile"], half)
    parameters = tuple(map(np.concatenate, zip(family.mixed(half), awkward[1:], strict=True)))
    q = np.concatenate([np.geomspace(1e-30, 0.999, half) ** (1 / (1 + np.arange(half) % 3 * 20)), awkward[0]])
    x = cpu.evaluate(kernels["Quantile"], 0, (ROWS,), (q[::-1].copy(), *parameters))
    x[half:] = operands_for(kernels["Tail"], half)[0]

    draws, rng = np.empty(ROWS), generator()
    cpu.sample(family.cls._sampler, draws, STORAGES["float64"], parameters, rng._reserve)
    draws[np.isnan(draws) | (family.is_discrete & (abs(draws) > 2**53))] = np.nan
    results = [[_is_law(family, row) for row in zip(*parameters, strict=True)], draws] + [
        cpu.evaluate(kernels[kind], variant, (ROWS,), (q if kind == "Quantile" else x, *parameters))
        for kind, variant in FUNCTIONS.values()
    ]
    rows = np.zeros((ROWS, WIDTH))
    rows[:, : 2 + len(parameters)] = np.column_stack([x, q, *parameters])
    return rows, np.column_stack(results)


def _is_law(family, parameters):
    try:
        family(tuple(map(float, parameters)))
    except ValueError:
        return False
    return True


def stacked(indices):
    """Return `rows_of` some families, along a first axis."""
    return tuple(map(np.stack, zip(*map(rows_of, indices), strict=True)))


def call_of(member):
    """Return the text of a member's call, which is the same in Python and C++."""
    argument = {"is_valid": "", "sample_at": "rng, i", "ppf": "row[1]", "isf": "row[1]"}.get(member, "row[0]")
    return f"law.{member}({argument})"
