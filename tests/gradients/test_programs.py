"""A program gives what its formula gives on arrays, which is what a GPU runs."""

import math

import numpy as np
import pytest

from distlib import _native
from distlib.core.symbols import Trace, UntraceableError, seldom_any
from distlib.cpu.instruction_sets import INSTRUCTION_SET, SUPPORTED
from distlib.dispatch.kernels import call
from distlib.dispatch.programs import NUMBER, ROW, input_of, text_of
from distlib.gradients.calls import Call
from distlib.gradients.family import FUNCTIONS, QUANTILES
from distlib.gradients.work import Work, plan_of
from tests.helpers import kernels
from tests.helpers.families import every_family
from tests.helpers.gradient_cases import parameters_of

KEY = np.array([1, 2, 3])
SUMMARIES = "mean", "variance", "standard_deviation", "entropy", "skewness", "excess_kurtosis"
AWKWARD = np.concatenate([kernels.AWKWARD, -kernels.AWKWARD[1:]])


def run(formula, *arrays, rows=False, instruction_set=INSTRUCTION_SET):
    """Return a formula's result by its program, or None if that declines."""
    trace, part = Trace(arrays[0].shape[-1] if rows else 1), ROW if rows else NUMBER
    result = formula(*(input_of(trace, i, part) for i in range(len(arrays))))
    out = np.empty(np.broadcast_shapes(*(x.shape for x in arrays)))
    program = _native.Program(text_of(trace, [(result, part)]), instruction_set)
    return out if program.run(list(arrays), [out], 2) else None


def both_ways(work, *inputs):
    """Return a work's results by its program, or None if that declines, and then on the arrays."""
    inputs = [np.asarray(x) for x in inputs]
    plan = plan_of(work, tuple(x.shape for x in inputs), tuple(x.dtype.name for x in inputs))
    found, true = ([np.empty(shape, dtype) for shape, dtype in plan.results] for _ in range(2))
    work.write(inputs, true)
    return found if plan.run(inputs, found, 0) else None, true


@pytest.mark.parametrize("instruction_set", SUPPORTED)
def test_each_operation_is_numpys(instruction_set):
    exact = np.add, np.subtract, np.multiply, np.divide, np.minimum, np.maximum, np.copysign, np.nextafter
    exact += np.less, np.less_equal, np.greater, np.greater_equal, np.equal, np.not_equal
    of_one = np.negative, abs, np.sqrt, np.floor, np.ceil, np.sign, np.square, np.isnan, np.isinf, np.isfinite
    formulas = [(f, 0) for f in exact] + [(lambda a, b, f=f: f(a), 0) for f in of_one]
    formulas += [(f, 1e-15) for f in (np.power, np.hypot)]
    formulas += [(lambda a, b, f=f: f(a), 1e-15) for f in (np.exp, np.expm1, np.log, np.log1p, np.exp2)]
    formulas += [
        (lambda a, b: np.ldexp(*np.frexp(a)), 0),
        (lambda a, b: np.frexp(a)[0], 0),
        (lambda a, b: np.where(~(a < b) & ((a == 1) | np.signbit(b + 1e-3) & (b == b)), a, 2.0), 0),
    ]
    for formula, bound in formulas:
        with np.errstate(all="ignore"):
            true = formula(AWKWARD[:, None], AWKWARD) + np.zeros(AWKWARD.size)
        found = run(formula, AWKWARD[:, None], AWKWARD, instruction_set=instruction_set)
        np.testing.assert_allclose(found, true, bound, 5e-324 * bool(bound))


def test_a_choice_that_one_tile_takes():
    def formula(x, y):
        inner = np.where(y > 0, np.sqrt(x), call("digamma", x=x))
        return np.where(x > 900, inner * y, x) + np.where(x > 2000, inner, 0.0)

    x = np.arange(1.0, 3000)
    for y in np.array(1.0), np.array(-1.0), np.sin(x / 500):
        np.testing.assert_array_equal(run(formula, x, y), formula(x, y))


def test_sums_along_rows_of_any_layout():
    for length in 1, 3, 700:
        x = np.random.default_rng(0).integers(9, size=(length, 5, 300)).astype("f4").T[::-1]
        found = run(lambda x: x * np.sum(x, axis=-1, keepdims=True), x, rows=True)
        np.testing.assert_array_equal(found, x * x.sum(-1, keepdims=True))


def test_a_program_declines_what_it_was_not_traced_for():
    def formula(x):
        return 0.0 if seldom_any(x < 0) else x

    x = np.arange(5000.0)
    assert run(formula, x).tolist() == x.tolist()
    assert run(formula, 4998 - x) is None
    for untraceable in (lambda x: x if x > 0 else -x), np.sin, np.cumsum, np.asarray, lambda x: x[0]:
        with pytest.raises(UntraceableError):
            run(untraceable, x)
    for text in "1 1 1 0 256 unknown 0 0 0 0 1 0", "1 1 1 0 256 FunctionKernel<digamma> 0 0 0 0 1 0", "1 x":
        with pytest.raises(ValueError, match=r"no kernel|operands|malformed"):
            _native.Program(text, INSTRUCTION_SET)


@every_family
def test_functions_and_draws(family):
    parameters = [np.full(2, x, float) for x in parameters_of(family).values()]
    law, places = family(tuple(parameters_of(family).values())), range(1 + len(parameters))
    levels = np.array([0, 1e-200, 1e-20, 0.07, 0.5, 0.91, 1 - 1e-9, 1, 2, math.nan])[:, None]
    points = np.concatenate([law.ppf(levels[:-2]), law.isf([[1e-200]]), [[-1e200], [1e200], [math.nan]]])
    for member in (*FUNCTIONS, *QUANTILES):
        work = Work(Call(family.name, member), "float64", True, tuple(places))
        found, true = both_ways(work, levels if member in QUANTILES else points, *parameters)
        np.testing.assert_allclose(found, true, 1e-12)
    for dtype in "float64", "float32", "float16":
        work = Work(Call(family.name, "sample", (700, 2)), dtype, True, tuple(places[1:]))
        for found, true in zip(*both_ways(work, KEY, *parameters), strict=True):
            np.testing.assert_array_equal(found, true)


@every_family
def test_summaries(family):
    row = list(parameters_of(family).values())
    real = tuple(i for i, domain in enumerate(family.cls._domains.values()) if not domain.whole)
    cases = [(Call(family.name, member), row) for member in SUMMARIES]
    if hasattr(family.cls, "_divergence"):
        cases += [
            (Call(f"{family.name},{family.name}", "kl_divergence"), row + list(x))
            for x in family.samplers[:2]
        ]
    for each, inputs in cases:
        work, inputs = Work(each, "float64", True, real), [np.array(x, float) for x in inputs]
        plan = plan_of(work, ((),) * len(inputs), ("float64",) * len(inputs))
        if plan.run(inputs, [np.empty(()) for _ in plan.results], 1):
            np.testing.assert_allclose(*both_ways(work, *inputs), 1e-12, 1e-14)
        else:
            assert family.name not in ("Beta", "Gamma", "Normal", "Weibull")


@pytest.mark.parametrize("length", [1, 2, 4, 300])
def test_a_dirichlet(length):
    rng = np.random.default_rng(length)
    alpha, other = np.exp(rng.normal(0, 2, (2, 5, length)))
    x = rng.dirichlet(np.ones(length), (3, 1))
    works = [(Work(Call("Dirichlet", member), "float64", True, (0,)), alpha) for member in SUMMARIES[:4]]
    works += [
        (Work(Call("Dirichlet", "log_prob"), "float64", True, (0, 1), ((0, 0), (0, 1), (1, 1))), x, alpha),
        (Work(Call("Dirichlet,Dirichlet", "kl_divergence"), "float64", True, (0, 1)), alpha, other[0]),
        (Work(Call("Dirichlet", "sample", (90, 5)), "float32", True, (1,)), KEY, alpha),
    ]
    for work, *inputs in works:
        for found, true in zip(*both_ways(work, *inputs), strict=True):
            np.testing.assert_allclose(found, true, 1e-11 if work.dtype == "float64" else 1e-6, 1e-13)


@pytest.mark.parametrize("form", ["p", "weights", "logits"])
@pytest.mark.parametrize("length", [1, 3, 40])
def test_the_masses_of_short_rows(form, length):
    rng = np.random.default_rng(length)
    p = rng.dirichlet(np.full(length, 0.3), 5)
    p[0] = np.arange(length) == 0
    with np.errstate(divide="ignore"):
        row = {"p": p, "weights": p * 1e300, "logits": 100 * np.log(p) + 7}[form]
    points, counts = np.array([0, length - 1, length, 0.5, math.nan])[:, None], rng.multinomial(9, p, (2, 5))
    for name, *inputs in ("Categorical", points, row), ("Multinomial", counts, [[9], [8]], row):
        place = len(inputs) - 1
        work = Work(Call(f"{name} {form}", "log_prob"), "float64", True, (place,), ((place, place),))
        for found, true in zip(*both_ways(work, *inputs), strict=True):
            np.testing.assert_allclose(found, true, 1e-11, 1e-14 * (form == "p") + 1e-305)
        assert both_ways(work, *inputs[:-1], row * math.nan)[0] is None


@pytest.mark.parametrize(
    ("name", "parameters"),
    [
        ("Gamma", (2.0, [1.0, 3.0])),
        ("Dirichlet", ([[1, 2.0], [3, 4]],)),
        ("Poisson.zero_inflated", ([3.0, 90], 0.3)),
    ],
)
def test_each_mapped_key_has_the_stream_to_itself(name, parameters):
    work = Work(Call(name, "sample", (1500, 2)), "float64")
    count = 3 * len(work.call.family.streams) + 2
    keys, parameters = (
        np.random.default_rng(0).integers(2**32, size=(3, 1, 1, count)),
        list(map(np.array, parameters)),
    )
    keys[0, ..., -2] = 2**32 - 7
    (found,), (true,) = both_ways(work, keys, *parameters)
    np.testing.assert_array_equal(found, true)
    for threads in 1, 3:
        own = work._replace(call=work.call._replace(threads=threads))
        np.testing.assert_array_equal(found, [own.of_arrays([key, *parameters])[0] for key in keys])
