"""The short ways through a small call give the general way's laws, bits and errors."""

import fractions
import pickle

import attrs
import numpy as np
import pytest

from distlib import _native
from distlib.cpu.instruction_sets import KERNELS
from distlib.dispatch.devices import backend_for
from distlib.dispatch.domains import POSITIVE, Domain
from distlib.dispatch.rows import call_rows
from distlib.distributions import (
    BinomialDistribution,
    CategoricalDistribution,
    MultinomialDistribution,
    NormalDistribution,
)
from distlib.finite.halving import SUMS
from distlib.finite.table import Table
from distlib.finite.weighted import Weighted
from distlib.model import Parameter, family, parameter
from distlib.parameters import parametrized
from distlib.random import Generator
from tests.helpers.families import every_family
from tests.helpers.row_calls.tables import awkward

SCALAR_TYPES = [np.dtype(letter).type for letter in "?bBhHiIlLqQefdg"]
EDGES = [0, -0.0, 1, -1, 2.5, 3.0, 5e-324, 2**53, 2**53 + 1, -(2**53) - 1, 1e300, np.inf, np.nan, True, False]


def is_frozen(x):
    return not (isinstance(x, np.ndarray) and x.flags.writeable)


def outcome(make):
    """Return all that can be seen of a law and its draws, or else the error."""
    rng = Generator(3)
    try:
        law = make(rng)
        held = [
            (name, type(x), np.asarray(x).dtype, np.asarray(x).tobytes(), is_frozen(x) or not law.validate)
            for name, x in [*law._parameters().items(), *enumerate(law._operands)]
        ]
        saved = pickle.dumps(law, 4)
        draws = [law.sample(), law.sample((2, 3, *law.batch_shape)), law.sample((0, *law.batch_shape))]
    except (TypeError, ValueError) as error:
        return type(error), str(error), rng.position
    return (
        held,
        saved,
        law.batch_shape,
        [(type(x), x.dtype, x.shape, x.tobytes()) for x in draws],
        rng.position,
    )


@pytest.fixture
def assert_general(monkeypatch):
    """Compare a law with what it is when every short way is closed."""

    def compare(cls, *arguments, **keywords):
        # The first law of a class is built before its constructor is written out.
        for _ in range(2):
            quick = outcome(lambda rng: cls(rng, *arguments, **keywords))
        with monkeypatch.context() as closed:
            closed.setattr(cls, "_plain_ranges", tuple((name, False, 1, 0) for name in cls._names))
            closed.setattr(parametrized, "AS_PYTHON", {})
            closed.setattr("distlib.dispatch.intake.AS_PYTHON", {})
            closed.setattr("distlib.dispatch.intake._DOUBLES", frozenset())
            closed.setattr("distlib.dispatch.intake._NUMBERS", frozenset())
            closed.setattr("distlib.dispatch.domains.few_within", lambda *_: False)
            closed.setattr(Weighted, "_takes_short_row", lambda *_: False)
            assert quick == outcome(lambda rng: cls(rng, *arguments, **keywords)), (arguments, keywords)

    return compare


@every_family
def test_numbers_of_any_type(family, assert_general):
    usual = dict(zip(family.parameter_names, family.samplers[0], strict=True))
    for name, value in usual.items():
        typed = [kind(value) for kind in SCALAR_TYPES if 0 <= value < 128]
        for x in value, *typed, *EDGES, *(np.asarray(x)[()] for x in EDGES):
            assert_general(family.cls, **usual | {name: x})


@pytest.mark.parametrize("validate", [True, False])
@pytest.mark.parametrize(
    "form",
    [
        list,
        tuple,
        np.array,
        lambda x: list(np.array(x)),
        lambda x: np.array(x[::-1])[::-1],
        lambda x: np.array([x, x]),
        lambda x: np.array([x, x]).T[:, :1],
        lambda x: np.broadcast_to(x[-1], 3),
        lambda x: np.array(x).astype(np.array(x).dtype.newbyteorder()),
        lambda x: np.array(x, "f4" if type(x[-1]) is float else "i4" if x[-1] < 2**31 else "u8"),
        lambda x: [*x[:2], fractions.Fraction(1, 2)],
        lambda x: x[-1:] * (_native.FEW + 1),
        lambda x: [],
    ],
)
def test_a_few_numbers_in_any_form(form, validate, assert_general):
    for last in 7, 7.0, 7.5, -1, 2**53, 2**53 + 1, np.nan:
        assert_general(BinomialDistribution, form([0, 200, last]), 0.3, validate=validate)
        assert_general(BinomialDistribution, form([0.0, 2.0, last]), [0.1, 0.2, 0.3], validate=validate)
    for last in 0.5, 0.0, 1, 1.5, -5e-324, np.nan:
        assert_general(BinomialDistribution, 200, form([0.25, 1.0, last]), validate=validate)
        assert_general(BinomialDistribution, [5, 6], form([0.25, 1.0, last]), validate=validate)


ROWS = {
    "p": [
        [0.2, 0.3, 0.5],
        (0.5, 0, 0.5),
        [1],
        [0.2, 0.3, 0.5 + 1e-9],
        [0.5, 0.6, -0.1],
        [0.5, np.nan, 0.5],
        [1.7e308, 1],
        [],
        [[0.5, 0.5]],
        [0.5, None],
        np.full(3, 1 / 3, "f4"),
        np.full(3, 1 / 3, "f2"),
        list(np.full(3, 1 / 3, "f4")),
        np.broadcast_to(0.25, 4),
        np.array([0.5, 9, 0.5])[::2],
        0.5,
    ],
    "weights": [[3, 0, 1], np.array([True, False, True]), [0, 0], [1, np.inf], [1e308] * 5, [5e-324, 1e-320]]
    + [np.exp(awkward(1, size)[0]) for size in (2, 7, 33, 256, 257)],
    "logits": [[-np.inf] * 2, [0, np.inf], [0, -2000, 0]] + [awkward(1, size)[0] for size in (5, 40, 256)],
}


@pytest.mark.parametrize(("form", "row"), [(form, row) for form, rows in ROWS.items() for row in rows])
def test_one_row_of_categories(form, row, assert_general):
    assert_general(CategoricalDistribution, **{form: row})
    for n in 0, 1, 3, np.int64(4), 10.0, 256, 1000, 2**53, 2**53 + 1, -1, 2.5, [2, 9]:
        assert_general(MultinomialDistribution, n, **{form: row})


def test_many_small_draws_are_one_large_one():
    p = np.random.default_rng(0).dirichlet(np.full(20, 0.3))
    for make in (
        lambda rng: CategoricalDistribution(rng, p),
        lambda rng: MultinomialDistribution(rng, 15, p),
        lambda rng: MultinomialDistribution(rng, 500, p),
    ):
        rng = Generator(0)
        np.testing.assert_array_equal(
            [make(rng).sample() for _ in range(500)], make(Generator(0)).sample(500)
        )


def test_the_usual_laws_take_the_short_ways(monkeypatch):
    rng = Generator(0)
    BinomialDistribution(rng, 10, 0.3)
    monkeypatch.setattr(parametrized.Parametrized, "_take_any", None)
    monkeypatch.setattr("distlib.model.distribution.context_of", None)
    for p in [0.2, 0.3, 0.5], np.array([0.2, 0.3, 0.5]):
        assert BinomialDistribution(rng, np.int64(10), p).sample().shape == (3,)
        assert CategoricalDistribution(rng, p).sample().shape == ()
        assert MultinomialDistribution(rng, np.int64(10), p).sample().sum() == 10
    monkeypatch.setattr(parametrized, "plain_number", None)
    assert BinomialDistribution(rng, np.uint8(10), np.float32(1)).sample() == 10


def test_a_short_row_is_copied_and_frozen():
    p = np.array([1.0, 0.0])
    law = CategoricalDistribution(Generator(0), p)
    p[:] = 0, 1
    assert law.sample() == 0
    with pytest.raises(ValueError, match="read-only"):
        law.p[0] = 0


def test_a_refused_draw_takes_no_position():
    rng = Generator(0).advance(2**64 - 3)
    for law in CategoricalDistribution(rng, [0.5, 0.5]), MultinomialDistribution(rng, 5, [0.5, 0.5]):
        with pytest.raises(ValueError, match="2 positions left, fewer than the count 3"):
            law.sample(3)
    assert rng.position == 2**64 - 3


def test_a_subclass_keeps_its_own_checks():
    class Narrow(NormalDistribution):
        def __attrs_post_init__(self):
            super().__attrs_post_init__()
            if self.sigma > 1:
                raise ValueError("too wide")

    @family
    class Small(NormalDistribution):
        sigma: Parameter = parameter(Domain("at most 1", 0, 1), 1)

        def __init__(self, rng, mu, sigma):
            NormalDistribution.__init__(self, rng, mu, sigma)

    @family
    class Validated(NormalDistribution):
        sigma: Parameter = attrs.field(
            default=1, validator=attrs.validators.le(1), metadata={"domain": POSITIVE, "event_rank": 0}
        )

    for cls in Narrow, Small, Validated:
        assert NormalDistribution(Generator(0), 0.0, 0.5).sigma == cls(Generator(0), 0.0, 0.5).sigma
        with pytest.raises(ValueError, match=r"too wide|must be"):
            cls(Generator(0), 0.0, 2.0)


def tree_of(sizes):
    """Return the sums of each node's halves, a level at a time from the root, and then of the whole."""
    nodes, sizes = [], list(sizes)
    while len(sizes) > 1:
        level = list(zip(sizes[::2], sizes[1::2], strict=False))
        nodes, sizes = level + nodes, [left + right for left, right in level] + sizes[2 * len(level) :]
    return np.array([*nodes, (sizes[0], 0.0)]).T


@pytest.mark.parametrize("size", [1, 2, 3, 7, 256, 700, 4096, 4097, 4352, 5001, 256 * 4096 + 1])
def test_the_tree_of_halves_is_the_same_in_blocks(size):
    table = Table(awkward(2 if size < 10**6 else 1, size).astype(np.float32), None, True, None)
    shares, cpu = table.shares().value(), backend_for("cpu")
    left, right = np.stack([tree_of(row) for row in shares], axis=1)
    np.testing.assert_array_equal(SUMS.nodes(cpu, shares, -0.0), [left, right])
    lighter = np.minimum(left, right) / np.where(left + right > 0, left + right, 1)
    np.testing.assert_array_equal(table.splits, [lighter, left - right])


@pytest.mark.parametrize("step", [1, -1])
def test_a_row_kernel_may_write_over_its_operand(step):
    memory = np.arange(1.0, 161).reshape(40, 4)
    expected = call_rows("sum_block", (3,), weights=memory[::step, :3].copy(), is_log=0.0)
    call_rows("sum_block", out=memory[:, 1:][::-1], weights=memory[::step, :3], is_log=0.0)
    np.testing.assert_array_equal(memory[::-1, 1:], expected)


def test_the_extension_reads_and_refuses_arrays_as_numpy_describes_them():
    identity, out = KERNELS["FunctionKernel<identity>"], np.empty(2)
    for kind in SCALAR_TYPES[:-1]:
        for given in np.array([-1, 100]).astype(kind), kind(1):
            identity.run(0, out, (given,), 1)
            np.testing.assert_array_equal(out, given.astype(float))
    with pytest.raises(TypeError, match="element type"):
        identity.run(0, out, (np.zeros(2, complex),), 1)
    with pytest.raises(TypeError, match="must be NumPy's"):
        identity.run(0, [0.0, 0.0], (1.0,), 1)
    with pytest.raises(ValueError, match="read-only"):
        identity.run(0, np.broadcast_to(out, 2), (1.0,), 1)
