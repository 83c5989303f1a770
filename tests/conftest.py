import itertools
import os
import subprocess
import sys
from collections import Counter
from pathlib import Path

import hypothesis
import numpy as np
import pytest

from distlib.dispatch.intake import to_host
from distlib.gpu import runtime
from distlib.random import Generator
from tests.helpers import gpu_double, mock_gpu, references

ROOT = Path(__file__).parent.parent
MOST_TELLING = {f"test_{name}": rank for rank, name in enumerate(("gpu", "interop", "launches", "frozen"))}

hypothesis.settings.register_profile(
    "seeded",
    derandomize=True,
    database=None,
    deadline=None,
    max_examples=25,
    suppress_health_check=list(hypothesis.HealthCheck),
)
hypothesis.settings.load_profile("seeded")


def pytest_addoption(parser):
    parser.addoption(
        "--gpu-only", action="store_true", help="run the tests that need a GPU, and fail without one"
    )
    parser.addoption("--mock-gpu", action="store_true", help="run those tests through CuPy on a mock of CUDA")
    parser.addoption("--store-references", action="store_true", help="keep what the oracle had to compute")
    parser.addoption(
        "--long", action="store_true", help="give the generators of random tests many more cases"
    )


def pytest_configure(config):
    if config.getoption("mock_gpu"):
        mock_gpu.install()


def needs_gpu(item):
    cases = item.callspec.params if hasattr(item, "callspec") else {}
    return "cuda" in {cases.get(name) for name in ("device", "gpu")}


def pytest_report_header():
    if reason := runtime.why_unusable():
        return f"The cuda cases are left out, since {reason}. make test-cupy runs them on a mock GPU."


def pytest_collection_modifyitems(config, items):
    reason = runtime.why_unusable()
    if config.getoption("gpu_only"):
        if reason:
            raise pytest.UsageError(f"no GPU can be used: {reason}")
        items[:] = filter(needs_gpu, items)
        items.sort(key=lambda item: MOST_TELLING.get(item.path.stem, len(MOST_TELLING)))
    elif reason:
        config.hook.pytest_deselected(items=list(filter(needs_gpu, items)))
        items[:] = itertools.filterfalse(needs_gpu, items)


_launches = Counter()


def pytest_runtest_logreport(report):
    if report.when == "call":
        _launches.update(dict(report.user_properties))


def pytest_unconfigure(config):
    if _launches and not hasattr(config, "workerinput"):
        print(f"{_launches['matching']} of {_launches['launches']} launches give the CPU's bits")


def pytest_sessionfinish(session):
    if hasattr(session.config, "workeroutput"):
        session.config.workeroutput["references"] = references.computed
    elif session.config.getoption("store_references"):
        references.save()


@pytest.hookimpl(optionalhook=True)
def pytest_testnodedown(node):
    # A worker that crashed has no output.
    for name, results in getattr(node, "workeroutput", {}).get("references", {}).items():
        references.computed.setdefault(name, {}).update(results)


def pytest_terminal_summary(terminalreporter, config):
    # A GPU's elementary functions give other summaries than the stored ones.
    is_expected = any(map(config.getoption, ("store_references", "gpu_only", "mock_gpu")))
    if (count := sum(map(len, references.computed.values()))) and not is_expected:
        terminalreporter.line(f"The oracle had to compute {count} results. make references stores them.")


class Device:
    """Where a test draws and evaluates."""

    def __init__(self, name):
        self.name = name
        self.xp = np if name == "cpu" else runtime.import_cupy()

    def rng(self, seed=0):
        return Generator(seed, device=self.name)

    def put(self, values):
        return self.xp.asarray(values)

    def call(self, function, *arguments):
        """Evaluate with the first argument on this device, and bring the result to the host."""
        return to_host(function(self.put(np.asarray(arguments[0], float)), *arguments[1:]))


def _device(request, monkeypatch, tmp_path_factory):
    folder = tmp_path_factory.getbasetemp()
    if request.param == "double":
        with gpu_double.install(monkeypatch, folder / "double"):
            yield Device("cuda")
    elif request.param == "cuda" and request.config.getoption("mock_gpu"):
        with mock_gpu.running(monkeypatch, folder, ptx=bool(request.node.get_closest_marker("ptx"))):
            yield Device("cuda")
    else:
        yield Device(request.param)


@pytest.fixture(params=["cpu", "cuda"])
def device(request, monkeypatch, tmp_path_factory):
    yield from _device(request, monkeypatch, tmp_path_factory)


@pytest.fixture(params=["cuda"])
def gpu(request, monkeypatch, tmp_path_factory):
    """A GPU: the real one, or with --mock-gpu the mock. A test of streams or devices may ask for "double"."""
    yield from _device(request, monkeypatch, tmp_path_factory)


@pytest.fixture
def mock(gpu, request):
    """The mock GPU, for a test of what only it can tell."""
    if not request.config.getoption("mock_gpu"):
        pytest.skip("this needs --mock-gpu")
    return gpu


@pytest.fixture
def long(request):
    """Whether a generator of random tests should run many more cases than CI has time for."""
    return request.config.getoption("long")


@pytest.fixture(autouse=True)
def _cpu_unless_asked(monkeypatch):
    monkeypatch.setenv("DISTLIB_DEVICE", "cpu")


@pytest.fixture
def python():
    """Run a fresh interpreter at the project's root, and return what it prints."""

    def run(*arguments, **environment):
        done = subprocess.run(
            [sys.executable, *map(str, arguments)],
            cwd=ROOT,
            env=os.environ | environment,
            capture_output=True,
            text=True,
            timeout=900,
        )
        assert done.returncode == 0, (done.stdout + done.stderr)[-6000:]
        return done.stdout

    return run
