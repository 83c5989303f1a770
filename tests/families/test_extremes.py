"""NaN, infinities, subnormals and huge values, thrown at every kernel."""

import numpy as np
import pytest

from distlib import _native
from distlib.cpu.instruction_sets import KERNELS, SUPPORTED
from distlib.dispatch.devices import backend_for
from distlib.dispatch.intake import to_host
from tests.helpers import kernels
from tests.helpers.families import every_family

CPU = backend_for("cpu")


@pytest.mark.skipif(len(SUPPORTED) == 1, reason="one instruction set is built; BUILDS=all compares them")
@pytest.mark.parametrize("name", KERNELS)
def test_instruction_sets_change_no_bit(name):
    operands = kernels.operands_for(KERNELS[name], 1501)
    for mode in kernels.modes_of(KERNELS[name]):
        *others, expected = (kernels.run(CPU, _native.kernels(x)[name], mode, operands) for x in SUPPORTED)
        for result in others:
            kernels.assert_same_bits(result, expected)


@pytest.mark.parametrize("name", [name for name, kernel in KERNELS.items() if not kernel.samples])
def test_neighbours_change_no_bit(name):
    operands = kernels.operands_for(KERNELS[name], 1501)
    order = np.random.default_rng(1).permutation(1501)
    for mode in kernels.modes_of(KERNELS[name]):
        expected = kernels.run(CPU, KERNELS[name], mode, operands)
        shuffled = kernels.run(CPU, KERNELS[name], mode, tuple(x[order] for x in operands))
        kernels.assert_same_bits(shuffled, expected[..., order])


def accepted(family, parameters):
    def is_valid(row):
        try:
            family(row)
        except ValueError:
            return False
        return True

    return np.array([is_valid(row) for row in np.transpose(parameters).tolist()])


@every_family
def test_valid_parameters_give_probabilities_and_invalid_ones_nan(family, device):
    x0, x1, *parameters = kernels.operands_for(family.cls._kernels["Interval"], 4000)
    valid = accepted(family, parameters)
    if family.name == "Hypergeometric":
        kept = ~(family(parameters, validate=False).variance > 1e7)
        x0, x1, valid, *parameters = (column[kept] for column in (x0, x1, valid, *parameters))
    law = family(list(map(device.put, parameters)), device.rng(), validate=False)
    low, high = to_host(law.support_lower_bound), to_host(law.support_upper_bound)
    x = np.where(np.arange(x0.size) % 2, x0, x1)
    q = np.resize([*kernels.AWKWARD[kernels.AWKWARD <= 1], np.nan], x.size)
    ranges = {
        "pdf": (0, 1 if family.is_discrete else np.inf),
        "logpdf": (-np.inf, np.inf),
        "cdf": (0, 1),
        "sf": (0, 1),
        "logcdf": (-np.inf, 0),
        "logsf": (-np.inf, 0),
        "ppf": (low, high),
        "isf": (low, high),
    }

    def check(name, result, defined, least, greatest, *arguments):
        wrong = np.where(defined, ~((least <= result) & (result <= greatest)), ~np.isnan(result))
        assert not wrong.any(), (
            name,
            wrong.sum(),
            np.transpose([result, *arguments, *parameters])[wrong][:4].tolist(),
        )

    for name, (least, greatest) in ranges.items():
        argument = q if name in ("ppf", "isf") else x
        check(
            name,
            device.call(getattr(law, name), argument),
            valid & ~np.isnan(argument),
            least,
            greatest,
            argument,
        )
    check("interval", device.call(law.probability, x0, device.put(x1)), valid & ~np.isnan(x1), 0, 1, x0, x1)
    if family.name not in ("Cauchy", "T", "NoncentralT"):
        check("mean", to_host(law.mean), valid, -np.inf, np.inf)
        check("variance", to_host(law.variance), valid, 0, np.inf)
    if not family.is_discrete or law.is_support_upper_bound_inclusive is True:
        check("sample", to_host(law.sample(dtype="float64")), valid, low, high)
