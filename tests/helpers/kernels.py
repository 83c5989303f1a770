"""Runs kernels by name, on awkward operands."""

import sys

import numpy as np
from scipy import special

from distlib.core.backend import LOG, PLANES, SIGNED, UPPER
from distlib.core.storage import STORAGES
from distlib.cpu.instruction_sets import KERNELS
from distlib.dispatch.intake import to_host
from distlib.gradients.families import OTHER_FORMS
from tests.helpers.families import FAMILIES
from tests.helpers.rows import Family, Wild

AWKWARD = np.array(
    [
        np.nan,
        np.inf,
        sys.float_info.max,
        1e300,
        1e150,
        2.0**53 + 2,
        2.0**53,
        1e9,
        1000,
        50,
        3,
        2,
        1,
        1 - 2**-53,
        0.5,
        0.3,
        1e-9,
        1e-150,
        1e-300,
        sys.float_info.min,
        1e-310,
        5e-324,
        0,
    ]
)
FAMILY_OF = {family.cls._law: family for family in FAMILIES}


class _ByLogits(Family):
    """The row of a law of trials, for the kernels of its other form."""

    @property
    def cls(self):
        return next(cls for cls in OTHER_FORMS if cls._law == self.name)

    @classmethod
    def of(cls, row):
        def changed(parameters):
            *first, p = parameters
            return *first, float(special.logit(p))

        def pick(pick):
            *first, z = changed(row.pick(pick))
            return *first, pick.choice(z, z, pick.between(-900, 900))

        return cls(
            f"{row.name}ByLogits",
            pick,
            None,
            list(map(changed, row.samplers)),
            tuple(map(changed, row.edges)),
        )


_FORMS = {cls._law: _ByLogits.of(FAMILY_OF[cls._form_of._law]) for cls in OTHER_FORMS}


def family_of(kernel):
    law = kernel.name.removesuffix(">").rpartition("<")[2]
    return FAMILY_OF.get(law) or _FORMS.get(law)


def operands_for(kernel, count):
    """Return awkward values in every place. A third of the rows have valid parameters instead."""
    rng = np.random.default_rng(0)
    operands = rng.choice(AWKWARD, (kernel.arity, count)) * rng.choice([1, 1, 1, -1], (kernel.arity, count))
    if family := family_of(kernel):
        picked = [*family.samplers, *(family.pick(Wild(rng.random)) for _ in range(40))]
        operands[-len(picked[0]) :, ::3] = np.array(picked, float)[
            rng.integers(len(picked), size=len(operands[0, ::3]))
        ].T
    if kernel.name.startswith("Quantile"):
        operands[0, ::2] = rng.random(len(operands[0, ::2]))
    if kernel.name.startswith("Interval"):
        operands[:2].sort(axis=0)
    return tuple(operands)


def modes_of(kernel):
    """Return a function's variants, or a sampler's element types."""
    if kernel.samples:
        return dtypes_of(family) if (family := family_of(kernel)) else ["float64", "float32"]
    variants = {
        "Tail": [0, UPPER, LOG, UPPER | LOG, PLANES],
        "Density": [0, LOG, PLANES],
        "Interval": [0, LOG, PLANES],
        "Slope": [LOG | PLANES, PLANES],
        "Loss": [0, UPPER, PLANES],
        "Quantile": [0, UPPER, SIGNED],
    }
    return variants.get(kernel.name.partition("Kernel")[0], [PLANES if kernel.planes > 1 else 0])


def run(backend, kernel, mode, operands):
    shape = operands[0].shape
    if not kernel.samples:
        return backend.evaluate(kernel, mode, shape, operands)
    out = backend.empty(shape, STORAGES[mode])
    backend.sample(kernel, out, STORAGES[mode], operands, lambda _: ((1, 2, 3), 2**32 - 5, None))
    return out


def assert_same_bits(actual, expected):
    actual, expected = (np.asarray(to_host(x)) for x in (actual, expected))
    assert (actual.dtype, actual.shape) == (expected.dtype, expected.shape)
    differs = actual.view(f"u{actual.itemsize}") != expected.view(f"u{actual.itemsize}")
    assert not differs.any(), (
        f"at {np.argwhere(differs)[:3].tolist()}: {actual[differs][:3]} != {expected[differs][:3]}"
    )


def write_laws_header(folder):
    """Write laws.hpp, which includes every family and lists them in the macro EACH_LAW."""
    includes = "".join(f'#include "{KERNELS[law].header}"\n' for law in FAMILY_OF)
    (folder / "laws.hpp").write_text(
        includes + "#define EACH_LAW(X) " + " ".join(f"X({law})" for law in FAMILY_OF)
    )


def dtypes_of(family):
    """Return one dtype for each of the family's precisions."""
    return ["int64"] if family.is_discrete else ["float64", "float32"]
