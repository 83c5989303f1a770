"""Construction, validation, and arrays as users hold them."""

import copy
import decimal
import fractions
import inspect
import pickle
import pydoc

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
from tests.helpers.families import every_family

# Its item is an int.
NANOSECONDS = np.timedelta64(3, "ns")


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
    by_keyword = ["location", "scale"] if family.name == "T" else []
    assert list(inspect.signature(family.cls.__init__).parameters) == [
        "self",
        "rng",
        *(name for name in family.parameter_names if name not in by_keyword),
        "validate",
        *by_keyword,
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
        *[
            (lambda n=n: BinomialDistribution(n=n, p=0.5), ValueError, "n must be a whole number")
            for n in (
                fractions.Fraction(2**53 + 1),
                fractions.Fraction(2**60 + 1, 2**10),
                [1, decimal.Decimal("10.00000000000000000001")],
                [1.0, 2**53 + 1],
                [[1.0], np.array([2**53 + 1])],
                np.array([2**53 + 1], np.longdouble),
                [np.ma.array([1, 2], mask=[0, 1]), [1, 2]],
            )
        ],
        *[
            (lambda x=x: NormalDistribution().cdf(x), TypeError, "x must hold real numbers")
            for x in ([1.5, np.timedelta64(3, "s")], [None, NANOSECONDS], NANOSECONDS, None)
        ],
        (lambda: NormalDistribution(loc=1), TypeError, "no argument 'loc': write mu="),
        (lambda: NormalDistribution(scale=1), TypeError, "write sigma="),
        (lambda: UniformDistribution(loc=1), TypeError, "It takes rng, low, high"),
        (lambda: NormalDistribution(size=1), TypeError, r"sample\(shape\)"),
        (lambda: NormalDistribution().sample(size=1), TypeError, "write shape="),
        (lambda: NormalDistribution().log_prob(3), AttributeError, r"use log_density\(x\)"),
        (lambda: NormalDistribution().var(), AttributeError, "variance"),
        (lambda: NormalDistribution().probability(x0=1), TypeError, "x0 and x1"),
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


def test_masked_arguments_give_nan_wherever_they_are_held():
    row = np.ma.array([1, 2], mask=[0, 1])
    for held in [row, row], (row, [0, np.ma.masked]), [[row], [np.array([0, np.ma.masked], object)]]:
        assert np.isnan(NormalDistribution().cdf(held)).reshape(2, 2).tolist() == [[False, True]] * 2


def test_an_interval_by_keyword():
    law = NormalDistribution()
    assert law.probability(x0=0, x1=1) == law.probability(x=0, x1=1) == law.probability(0, 1) > 0


def test_the_signature_is_readable():
    assert (
        str(inspect.signature(NormalDistribution.__init__))
        == "(self, rng=None, mu=0, sigma=1, *, validate=True)"
    )
    assert len(str(inspect.signature(NormalDistribution))) < 100
    # ArrayLike, written out, would fill several lines for each argument.
    assert "numpy._typing" not in pydoc.render_doc(NormalDistribution, renderer=pydoc.plaintext)


@attrs.frozen(slots=False)
class Labelled(NormalDistribution):
    label: str = "none"


@attrs.frozen
class Slotted(NormalDistribution):
    label: str = "none"


@pytest.mark.parametrize("subclass", [Labelled, Slotted])
def test_copies_of_a_subclass_keep_its_fields(subclass):
    law = subclass(Generator(1), [1, 2], label="mine")
    for twin in copy.copy(law), copy.deepcopy(law), pickle.loads(pickle.dumps(law)):
        assert (type(twin), twin.label, twin.batch_shape, twin.mean.tolist()) == (
            subclass,
            "mine",
            (2,),
            [1, 2],
        )
        assert twin.sample().shape == (2,)
