"""The mock under CuPy must compute what a GPU would, and show what it is there to show."""

import numpy as np
import pytest

from distlib.core.storage import STORAGES
from distlib.distributions import NormalDistribution
from distlib.gpu import backend
from tests.helpers.mock_gpu import cuda_api
from tests.helpers.ptx.kernel import TrapError

X = np.random.default_rng(0).random((3, 1300))


@pytest.mark.parametrize(
    "compute",
    [
        lambda xp, x: x.argmax(axis=1),
        lambda xp, x: x[x > 0.5],
        lambda xp, x: xp.flatnonzero(x > 0.5),
        lambda xp, x: xp.sort(x, axis=0),
        lambda xp, x: xp.argsort(x.round(1), axis=1, kind="stable"),
        lambda xp, x: xp.sqrt(x) / x.T[::-1].T,
        lambda xp, x: x.astype("f2") + 1,
        lambda xp, x: x.astype("f4").astype(STORAGES["bfloat16"].dtype),
    ],
)
def test_exact_operations_give_numpys_bits(compute, mock):
    result, expected = compute(mock.xp, mock.put(X)).get(), compute(np, X)
    assert (result.dtype, result.shape, result.tobytes()) == (
        expected.dtype,
        expected.shape,
        expected.tobytes(),
    )


@pytest.mark.parametrize(
    "compute",
    [np.log, np.exp, lambda x: x**x, lambda x: x.sum(0), lambda x: x.cumsum(), lambda x: x.cumsum(1)],
)
def test_elementary_functions_and_sums_have_other_last_bits(compute, mock):
    result, expected = compute(mock.put(X)).get(), compute(X)
    np.testing.assert_allclose(result, expected, 1e-14)
    assert (result != expected).any()


def test_atomic_sums_vary(mock):
    cells, weights = mock.put(np.arange(X.size) % 20), mock.put(X.ravel())
    first, second = (mock.xp.bincount(cells, weights).get() for _ in range(2))
    np.testing.assert_allclose(first, second, 1e-14)
    assert (first != second).any()


def test_float32_subnormals_are_flushed_and_new_memory_holds_junk(mock):
    assert mock.put(np.float32([1e-40])).astype(float).tolist() == [0]
    assert mock.xp.empty(9).all()


def test_libraries_that_the_extras_lack_are_absent(mock):
    x = mock.put(X[:, :3])
    for compute in (lambda: x @ x), (lambda: mock.xp.linalg.cholesky(x)), mock.xp.random.RandomState:
        with pytest.raises(ImportError, match="extras do not install"):
            compute()


def test_waits_and_reductions_are_logged(mock):
    x = mock.put(X)
    with cuda_api.logged() as log:
        (x + 1).sum(axis=1).get()
    assert log.waits == 1
    assert [launch.reduced for launch in log.launches] == [0, X.size]
    assert log.launches[1].blocks == len(X)


@pytest.mark.ptx
def test_a_kernel_that_leaves_its_memory_is_a_fault(mock, monkeypatch):
    described = backend._described
    monkeypatch.setattr(
        backend, "_described", lambda x, storage: (x.data.ptr + 16, *described(x, storage)[1:])
    )
    NormalDistribution(mock.rng()).sample(4)
    with pytest.raises(TrapError, match="outside every allocation"):
        raise cuda_api.faults.pop()
