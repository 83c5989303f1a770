"""The laws and the generator under the real Numba."""

import gc
import re
import runpy
import sys
import weakref
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest

from distlib import distributions
from distlib.cpu.instruction_sets import SUPPORTED
from distlib.random import Generator
from tests.helpers import programs
from tests.helpers.families import FAMILIES
from tests.helpers.kernels import assert_same_bits
from tests.helpers.single_laws import FUNCTIONS, MEMBERS, call_of, generator, rows_of, stacked

pytestmark = pytest.mark.interop


@pytest.fixture(scope="module")
def numba():
    import numba

    return numba


@pytest.fixture(scope="module")
def laws():
    import distlib.numba

    return distlib.numba


def construction_of(family):
    named = ", ".join(f"{name}=row[{2 + j}]" for j, name in enumerate(family.cls._names))
    return f"laws.{family.cls._short_name}({named})"


def test_every_family_in_a_cached_parallel_loop(tmp_path, python):
    arguments = "rng, i, row, wanted, result"
    stores = "".join(f"    if wanted[{j}]: result[{j}] = {call_of(x)}\n" for j, x in enumerate(MEMBERS) if j)
    functions = "".join(
        f"@numba.njit(no_cpython_wrapper=True)\ndef f{index}({arguments}):\n"
        f"    law = {construction_of(family)}\n{stores}"
        for index, family in enumerate(FAMILIES)
    )
    cases = "".join(f"    if family == {i}: return f{i}({arguments})\n" for i in programs.EVERY_FAMILY)
    (tmp_path / "user.py").write_text(f"""
import ctypes, platform, sys
import numba, numpy as np
import distlib.numba as laws
from tests.helpers.single_laws import generator

{functions}
@numba.njit(no_cpython_wrapper=True)
def members(family, {arguments}):
    if not wanted[0]: return
{cases}
@numba.njit(parallel=True, nogil=True, cache=True)
def every(rng, rows, wanted, results):
    for family in numba.prange(len(rows)):
        for i in range(rows.shape[1]):
            members(family, rng, i, rows[family, i], wanted[family, i], results[family, i])

rows, expected = np.load(sys.argv[1]).values()
wanted, found = (expected == expected) & (expected[..., :1] == 1), expected.copy()
found[..., 1:][wanted[..., 1:]] = 12345
if sys.argv[2] == "flushing":
    # The threads start after this, and inherit it.
    libm, mode = ctypes.CDLL("libm.so.6"), (ctypes.c_uint32 * 8)()
    libm.fegetenv(mode)
    index, flags = (7, 0x8040) if platform.machine() == "x86_64" else (0, 0x1000000)
    mode[index] |= flags
    libm.fesetenv(mode)
every(generator(), rows, wanted, found)
np.save(sys.argv[3], found)
print(sum(every.stats.cache_hits.values()))
""")
    rows, expected = stacked(programs.EVERY_FAMILY)
    expected[..., 1] += np.array([[0.0 if family.is_discrete else -0.0] for family in FAMILIES])
    np.savez(tmp_path / "given.npz", rows, expected)
    runs = [("usual", SUPPORTED[0], "0"), *(("flushing", name, "1") for name in SUPPORTED)]
    for mode, instruction_set, hits in runs:
        files = tmp_path / "user.py", tmp_path / "given.npz", mode, tmp_path / "found.npy"
        assert python(*files, PYTHONPATH=".", DISTLIB_INSTRUCTION_SET=instruction_set) == f"{hits}\n"
        programs.assert_same_members(
            np.load(tmp_path / "found.npy"), expected, programs.EVERY_FAMILY, MEMBERS
        )


@pytest.mark.parametrize("index", programs.EVERY_FAMILY, ids=[family.name for family in FAMILIES])
def test_a_family_refuses_what_python_does_and_goes_on_as_it_would(index, numba, laws):
    family, (rows, expected) = FAMILIES[index], rows_of(index)
    scope = {"laws": laws}
    exec(
        f"def use(rng, row):\n    law = {construction_of(family)}\n"
        "    return law, law.sample(rng), law.ppf(row[1])",
        scope,
    )
    use, rng = numba.njit(scope["use"]), generator()
    for i, (row, (is_valid, draw, *_, quantile, _)) in enumerate(zip(rows, expected, strict=True)):
        parameters = tuple(row[2 : 2 + len(family.cls._names)].tolist())
        if is_valid and not np.isnan(draw) and (np.isnan(row[1]) or not np.isnan(quantile)):
            law, *found = use(rng, row)
            np.testing.assert_array_equal(found, [draw, quantile])
            assert type(found[0]) is (int if family.is_discrete else float)
            assert tuple(getattr(law, name) for name in family.cls._names) == parameters
        else:
            with pytest.raises(ValueError, match=r"must|need"):
                use(rng, row)
            if not is_valid or np.isnan(draw):
                assert rng.position == generator().position + i
                rng.advance(1)
    assert rng.position == generator().position + len(rows)


def test_the_members_are_pythons_whether_compiled_or_not(numba, laws):
    def members(rng):
        law = laws.T(5, scale=2)
        values = law.pdf(1), law.logpdf(x=1), law.cdf(1), law.logcdf(1), law.sf(1), law.logsf(np.float32(1))
        draws = law.sample(rng), law.sample_at(position=np.uint8(4), rng=rng)
        return values, (law.ppf(0.1), law.isf(q=0.1)), draws, law.scale, laws.Binomial(p=True, n=3).n

    law = distributions.TDistribution(Generator(1), 5, scale=2)
    values = tuple(getattr(law, name)(1) for name in list(FUNCTIONS)[:6])
    expected = values, (law.ppf(0.1), law.isf(0.1)), (law.sample(), law.sample_at(4)), 2, 3
    assert members(Generator(1)) == numba.njit(members)(Generator(1)) == expected


@pytest.mark.parametrize("stride", [1, 3, 5, 64, -1])
def test_windows_change_no_bit(stride, numba, laws):
    @numba.njit
    def draws(first, second, positions):
        out = np.empty((6, len(positions)))
        for i, position in enumerate(positions):
            rng = first if i // 700 % 2 else second
            out[0, i] = laws.Normal().sample_at(rng, position)
            out[1, i] = laws.Exponential().sample_at(rng, position)
            out[2, i] = laws.Gamma(0.5).sample_at(rng, position)
            out[3, i] = laws.Poisson(5).sample_at(rng, position)
            out[4, i] = laws.Poisson(50).sample_at(rng, position)
            out[5, i] = laws.VonMises(0, 2).sample_at(rng, position)
        return out

    rngs, positions = (generator(), Generator(6)), np.arange(5000)[:: np.sign(stride)] * abs(stride)
    d = distributions
    each = d.NormalDistribution(), d.ExponentialDistribution(), d.GammaDistribution(shape=0.5)
    each += (
        d.PoissonDistribution(rate=5),
        d.PoissonDistribution(rate=50),
        d.VonMisesDistribution(mu=0, kappa=2),
    )
    both = (np.array([law.with_rng(rng).sample_at(positions) for law in each]) for rng in rngs)
    assert_same_bits(draws(*rngs, positions), np.where(np.arange(5000) // 700 % 2, *both))


def test_threads_never_repeat_a_position(numba, laws):
    def fill(rng, out):
        for i in numba.prange(len(out)):
            out[i] = laws.Uniform().sample(rng)

    without_gil, parallel = numba.njit(fill, nogil=True), numba.njit(fill, parallel=True)

    def in_python(rng, out):
        for part in out.reshape(100, -1):
            distributions.UniformDistribution(rng).sample(out=part)

    with ThreadPoolExecutor(4) as pool:
        # Each generator changes hands once, while its first thread is drawing.
        for seed in range(30):
            rng, out = Generator(seed), np.empty((4, 100_000))
            list(
                pool.map(
                    lambda job, part, rng=rng: job(rng, part),
                    (without_gil, without_gil, parallel, in_python),
                    out,
                )
            )
            assert rng.position == out.size
            assert_same_bits(
                np.sort(out, None), np.sort(distributions.UniformDistribution(rng=seed).sample(out.size))
            )


def test_parallel_loops_keep_their_order_around_advance(numba, laws):
    @numba.njit(parallel=True)
    def twice(rng, n):
        first, second = np.empty(n), np.empty(n)
        for i in numba.prange(n):
            first[i] = laws.Normal().sample_at(rng, i)
        rng.advance(n)
        for i in numba.prange(n):
            second[i] = laws.Normal().sample_at(rng, i) + laws.Normal().sample(rng.child(i, 2))
        return first, second

    expected = distributions.NormalDistribution(rng=1).sample((2, 50))
    expected[1] += [distributions.NormalDistribution(Generator(1).child(i, 2)).sample() for i in range(50)]
    assert_same_bits(np.array(twice(Generator(1), 50)), expected)


@pytest.mark.parametrize("layer", ["workqueue", "omp"])
def test_an_error_leaves_a_parallel_loop_from_any_thread(layer, python):
    script = """
import numba, numpy as np
from distlib.numba import Gamma

density = numba.njit(lambda shape: Gamma(shape).logpdf(1))

@numba.njit(parallel=True)
def total(shapes, reached):
    result = 0.0
    for i in numba.prange(len(shapes)):
        result += density(shapes[i])
    reached[0] = True
    return result

for bad in [0], [99], range(100), []:
    shapes, reached = np.ones(100), np.zeros(1, bool)
    shapes[list(bad)] = -2
    try:
        print(round(total(shapes, reached), 9), reached)
    except ValueError as error:
        print(error, reached)

ufunc = numba.vectorize("f8(f8)", target="parallel")(lambda shape: density(shape))
for bad in 0, 99:
    try:
        ufunc(np.where(np.arange(100) == bad, -2.0, 1))
    except ValueError as error:
        print(error)
"""
    printed = python("-c", script, NUMBA_THREADING_LAYER=layer, NUMBA_NUM_THREADS="4")
    error = "shape must be from 1e-300 to 1e300, got -2.0"
    assert printed.splitlines() == [f"{error} [False]"] * 3 + ["-100.0 [ True]"] + [error] * 2


@pytest.mark.parametrize("fastmath", [False, True])
@pytest.mark.parametrize(
    ("call", "value", "says"),
    [
        ("laws.Normal(0, x).sample(rng)", np.nan, "sigma must be positive and finite, got nan"),
        ("laws.Binomial(x, 0.5)", 2.5, "n must be a whole number from 0 to 2**53, got 2.5"),
        ("laws.Binomial(x, 0.5)", 2**53 + 1, "n must be a whole number from 0 to 2**53"),
        ("laws.Uniform(x, 1)", 2, "low must be below high, got low=2.0 and high=1.0"),
        ("laws.Normal().isf(x)", 1.5, "q must be from 0 to 1, got 1.5"),
        ("laws.Poisson(x).sample(rng)", 1e17, "draws must stay below 2**53"),
        ("laws.Normal().sample_at(rng, x)", -(2**63), "positions must be from 0 to 2**63, got -9223"),
        ("laws.Normal().sample_at(rng, x)", 10, "positions must be below 10"),
        ("rng.advance(x)", -1, "count must be at least 0, got -1"),
        ("rng.advance(x)", 11, "the stream has 10 positions left"),
    ],
)
def test_an_error_is_pythons_and_leaves_the_generator(call, value, says, fastmath, numba, laws):
    function, rng = eval(f"lambda rng, x: {call}", {"laws": laws}), Generator(1).advance(2**64 - 11)
    for each in function, numba.njit(function, fastmath=fastmath):
        with pytest.raises(ValueError, match=re.escape(says)):
            each(rng, value)
    assert rng.position == 2**64 - 11


@pytest.mark.parametrize("parallel", [False, True])
def test_a_ufunc_raises_errors_and_no_warnings(parallel, numba, laws):
    ufunc = numba.vectorize(lambda rate: laws.Poisson(rate).logpdf(1))

    @numba.guvectorize("f8[:], f8[:]", "(n)->()")
    def first(rates, out):
        out[0] = laws.Poisson(rates[0]).logpdf(1)

    def by_rows(rates):
        out = np.empty(len(rates))
        first(rates.reshape(-1, 1), out)
        return out

    for function in lambda rates: ufunc(rates), by_rows:
        for each in function, numba.njit(function, parallel=parallel and function is not by_rows):
            np.testing.assert_allclose(each(np.array([0.0, 1])), [-np.inf, -1])
            with pytest.raises(ValueError, match="rate must be"):
                each(np.array([1.0, -1]))


def test_a_generator_that_may_be_none(numba, laws):
    draw = numba.njit(lambda rng, flag: laws.Normal().sample(rng if flag else None))
    assert draw(Generator(1), True) == distributions.NormalDistribution(rng=1).sample()
    with pytest.raises(TypeError, match="got None"):
        draw(Generator(1), False)


def test_compiled_code_can_catch_an_error(numba, laws):
    @numba.njit
    def log_likelihood(scale):
        try:
            return laws.Exponential(scale).logpdf(2)
        except Exception:
            return -np.inf

    assert (log_likelihood(-1.0), log_likelihood(1.0)) == (-np.inf, -2)


@pytest.mark.parametrize(
    ("call", "says"),
    [
        ("laws.Gamma(np.ones(3))", "shape must be one number"),
        ("laws.Gamma()", "missing a required argument: 'shape'"),
        ("laws.Normal(loc=1)", "unexpected keyword argument 'loc'"),
        ("laws.Normal().cdf(np.ones(3))", "x must be one number"),
        ("laws.Normal().sample(3)", "rng must be a distlib.random.Generator"),
        ("laws.Normal().sample_at(rng, 1.0)", "must be (an integer|integers)"),
        ("rng.child(1.0)", "must be (an integer|strings or integers)"),
        ("rng.child()", "at least one label"),
    ],
)
def test_a_wrong_type_is_named(call, says, numba, laws):
    function = eval(f"lambda rng: {call}", {"laws": laws, "np": np})
    for each, error in (function, TypeError), (numba.njit(function), numba.TypingError):
        with pytest.raises(error, match=says):
            each(Generator(1))


def test_a_child_is_pythons_and_one_stream_wherever_it_is_held(numba, laws):
    @numba.njit
    def children(rng):
        return numba.typed.List(
            [rng.child(7, np.int64(-(2**63)), np.uint64(2**64 - 1)).child(np.int8(-1))]
        ), rng

    parent = Generator(1, device="cpu", threads=1)
    held, same = children(parent)
    twin = parent.child(7, -(2**63), 2**64 - 1, -1)
    assert same is parent
    assert (held[0].state, held[0].device, held[0].threads) == (twin.state, "cpu", 1)
    normal = distributions.NormalDistribution
    draw = numba.njit(lambda each: laws.Normal().sample(each[0]))
    assert [draw(held), normal(held[0]).sample(), draw(held)] == normal(twin).sample(3).tolist()
    child = held[0]
    del held
    gc.collect()
    assert child.state == twin.state


def test_compiled_code_keeps_a_generator_for_just_as_long_as_it_holds_it(numba, laws):
    rng = Generator(1)
    function = numba.njit(lambda rng: (laws.Normal().sample(rng.advance(1)), rng))
    function(rng)
    count = sys.getrefcount(rng)
    for _ in range(10):
        function(rng)
    assert sys.getrefcount(rng) == count
    held, alive = numba.typed.List([rng]), weakref.ref(rng)
    del rng
    gc.collect()
    assert held[0] is alive()
    del held
    gc.collect()
    assert alive() is None


def test_a_global_generator_and_law(numba, laws):
    rng, law = Generator(1), laws.Poisson(30)
    draw = numba.njit(lambda: law.sample(rng))
    passed = numba.njit(lambda law, rng: law.sample(rng))
    found = [draw(), passed(law, rng), law.sample(rng), draw()]
    assert found == distributions.PoissonDistribution(rng=1, rate=30).sample(4).tolist()


def test_the_example_with_its_kernel(gpu, monkeypatch, capsys):
    examples = Path(__file__).parents[2] / "examples"
    monkeypatch.syspath_prepend(examples)
    monkeypatch.setattr(sys, "argv", ["tau_leaping.py", "300"])
    runpy.run_path(str(examples / "tau_leaping.py"))
    assert "arrays and Numba and CUDA give identical cells" in capsys.readouterr().out
