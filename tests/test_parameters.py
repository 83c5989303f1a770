"""Construction, validation, and arrays as users hold them."""

import copy
import fractions
import inspect
import pickle

import attrs
import ml_dtypes
import numpy as np
import pytest

from distlib.distributions import (
    BinomialDistribution,
    NormalDistribution,
    TriangularDistribution,
    UniformDistribution,
)
from distlib.random import Generator
from tests.families import every_family


def unaligned(values):
    return np.frombuffer(b"\0" + np.asarray(values, float).tobytes(), offset=1)


FORMS = {
    "list": list,
    "objects": lambda x: np.array([fractions.Fraction(v) for v in x]),
    "strided": lambda x: np.repeat(x, 3)[::3],
    "reversed": lambda x: np.array(x[::-1])[::-1],
    "unaligned and read-only": unaligned,
    **{
        str(dtype): lambda x, dtype=dtype: np.array(x, dtype)
        for dtype in ("u1", "i2", "u8", ">i4", ">f8", "f2", "f4", "longdouble", ml_dtypes.bfloat16)
    },
}


@pytest.mark.parametrize("validate", [True, False])
@pytest.mark.parametrize("form", FORMS)
def test_any_array_gives_what_a_clean_one_does(form, validate):
    n, k = [0, 7, 100, 64] * 20, [0, 3, 40, 64] * 20
    clean = BinomialDistribution(Generator(1), np.array(n), 0.4)
    held = BinomialDistribution(Generator(1), FORMS[form](n), 0.4, validate=validate)
    np.testing.assert_array_equal(held.sample(), clean.sample())
    np.testing.assert_array_equal(held.cdf(FORMS[form](k)), clean.cdf(np.array(k)))
    np.testing.assert_array_equal(held.variance, clean.variance)


@every_family
def test_signature_broadcasting_and_empty_arrays(family):
    assert list(inspect.signature(family.cls.__init__).parameters) == [
        "self",
        "rng",
        *family.parameter_names,
        "validate",
    ]
    first, *rest = family.samplers[0]
    law = family((np.full((2, 1), first), *rest))
    assert law.batch_shape == law.mean.shape == law.variance.shape == law.sample().shape == (2, 1)
    np.testing.assert_array_equal(law.ppf([0.1, 0.5, 0.9]), [family().ppf([0.1, 0.5, 0.9])] * 2)
    empty = family(([], *rest))
    assert empty.sample().shape == empty.cdf(1).shape == empty.mean.shape == family().ppf([]).shape == (0,)
    assert empty.sample((3, 0), dtype="float32").shape == (3, 0)


@every_family
def test_nan_is_refused_in_every_parameter_by_name_and_index(family):
    for place, name in enumerate(family.parameter_names):
        for size in (3, 100):
            parameters = [np.full(size, value, float) for value in family.samplers[0]]
            parameters[place][2] = np.nan
            with pytest.raises(ValueError, match=f"^{name} must be .*, got nan at index 2$"):
                family(parameters)


@pytest.mark.parametrize(
    ("make", "error", "message"),
    [
        (lambda: BinomialDistribution(n=10.9, p=0.5), ValueError, r"n must be a whole number .*, got 10\.9"),
        (lambda: BinomialDistribution(n=2**53 + 1, p=0.5), ValueError, "got 9007199254740993"),
        (
            lambda: BinomialDistribution(n=np.array([1, 2**53 + 1]), p=0.5),
            ValueError,
            "got 9007199254740993 at index 1",
        ),
        (lambda: BinomialDistribution(n=[10**400], p=0.5), ValueError, "n must be"),
        (
            lambda: BinomialDistribution(n=1, p=[[0.1, 0.2], [1.5, 0]]),
            ValueError,
            r"p must be .*, got 1\.5 at index \(1, 0\)",
        ),
        (lambda: BinomialDistribution(n=1, p=[0.1, None]), ValueError, "p must be .* at index 1"),
        (lambda: BinomialDistribution(n=1, p="0.5"), TypeError, "p must hold real numbers"),
        (lambda: BinomialDistribution(n=1, p=0.5j), TypeError, "p must hold real numbers"),
        (lambda: BinomialDistribution(n=[1, 2], p=[0.1] * 3), ValueError, r"n \(2,\), p \(3,\)"),
        (lambda: BinomialDistribution(n=1), TypeError, "missing its required argument 'p'"),
        (lambda: NormalDistribution(0, 1), TypeError, r"NormalDistribution\(mu=0, sigma=1\)"),
        (lambda: NormalDistribution(rng="seed"), TypeError, "rng must be"),
        (lambda: NormalDistribution(sigma=0), ValueError, "sigma must be positive"),
        (lambda: UniformDistribution(low=[0, 2], high=1), ValueError, r"low=2\.0 and high=1\.0 at index 1"),
        (lambda: TriangularDistribution(None, 0, 3, 2), ValueError, "mode must be from low to high"),
        (
            lambda: NormalDistribution().ppf([0.5, 1.5]),
            ValueError,
            r"q must be from 0 to 1, got 1\.5 at index 1",
        ),
        (lambda: NormalDistribution().interval(-1), ValueError, "confidence must be"),
        (
            lambda: NormalDistribution().probability([0, 2], 1),
            ValueError,
            "x0 must be at most x1, got x0=2 and x1=1 at index 1",
        ),
        (lambda: NormalDistribution(mu=[1, 2]).cdf([1, 2, 3]), ValueError, r"x \(3,\), mu \(2,\)"),
    ],
)
def test_errors_name_the_value(make, error, message):
    with pytest.raises(error, match=message):
        make()


def test_parameters_are_copied_and_frozen():
    p = np.array([0.25, 0.5])
    checked, unchecked = BinomialDistribution(n=4, p=p), BinomialDistribution(n=4, p=p, validate=False)
    p[0] = 1
    assert (checked.mean.tolist(), unchecked.mean.tolist()) == ([1, 2], [4, 2])
    with pytest.raises(attrs.exceptions.FrozenInstanceError):
        checked.n = 5
    with pytest.raises(ValueError, match="read-only"):
        checked.p[0] = 1
    assert attrs.evolve(checked, n=8).mean.tolist() == [2, 4]


@pytest.mark.parametrize(
    ("dtype", "marker"), [("int64", -(2**63)), ("int8", -128), ("uint16", 65535), ("float32", np.nan)]
)
def test_unchecked_invalid_elements_are_marked(dtype, marker, device):
    law = BinomialDistribution(device.rng(), [5, 5, -1, 2.5], [1, np.nan, 0.5, 0.5], validate=False)
    np.testing.assert_array_equal(law.sample(dtype=dtype).tolist(), [5, marker, marker, marker])
    np.testing.assert_array_equal(law.mean, [5, np.nan, np.nan, np.nan])


@every_family
def test_equality_pickles_and_repr(family):
    law = family(family.mixed(1000), Generator(2))
    for twin in pickle.loads(pickle.dumps(law)), copy.deepcopy(law):
        assert (twin, hash(twin)) == (law, hash(law))
        np.testing.assert_array_equal(twin.sample(), family(family.mixed(1000), Generator(2)).sample())
    assert law != family()
    assert len(repr(law)) < 250
    assert repr(law).startswith(f"{family.cls.__name__}({family.parameter_names[0]}=")


def test_equality_looks_at_values():
    assert NormalDistribution(mu=[1, 2]) == NormalDistribution(rng=3, mu=np.array([1, 2], "f4"))
    assert NormalDistribution(mu=[1, 2]) != NormalDistribution(mu=[1, 3])
    assert NormalDistribution() != UniformDistribution()
