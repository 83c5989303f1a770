"""Builds the package as users get it, and installs it in environments of its own."""

import os
import shutil
import subprocess
import sys
import tarfile
import zipfile
from pathlib import Path

import pytest
from numpy._core._multiarray_umath import __cpu_features__

from tests.helpers import programs

ROOT = Path(__file__).parents[2]
DRAW = "from distlib.distributions import *; print(BinomialDistribution(rng=1, n=10, p=0.3).sample(5))"
# The wheel has every instruction set, so clang compiles only the quickest to build.
PORTABLE = "--config-settings=cmake.define.DISTLIB_BUILDS=portable"
CURRENT = "python=3.15", "clangxx=23"
FOR_TESTS = "hypothesis", "ml_dtypes", "mpmath", "pytest", "pytest-xdist"
QUICK = {
    "model": ("parameters", "sample", "small_calls"),
    "stream": ("generator", "frozen"),
    "finite": ("table_draws",),
    "families": ("special", "extremes"),
}

pytestmark = pytest.mark.packaging


def run(*command, cwd, **environment):
    done = subprocess.run(
        list(map(str, command)), cwd=cwd, env=os.environ | environment, capture_output=True, text=True
    )
    assert done.returncode == 0, (done.stdout + done.stderr)[-4000:]
    return done.stdout


def assert_quick_tests_pass(python, checkout, folder):
    """Run them on the installed package. They include every pinned digest."""
    shutil.copytree(checkout / "tests", folder / "tests")
    shutil.copy(checkout / "pyproject.toml", folder)
    suites = [f"tests/{subject}/test_{name}.py" for subject, names in QUICK.items() for name in names]
    # That one takes a minute with the portable kernels.
    left_out = "not sizes_past_two_to_the_31"
    # The full suite compares the wheel's instruction sets, and no dependency enters into that.
    left_out += " and not instruction_sets_change_no_bit"
    assert " passed" in python("-m", "pytest", "-q", "-n2", "--dist=worksteal", "-k", left_out, *suites)


@pytest.fixture
def fresh(tmp_path):
    """Run Python in a new environment, away from the checkout."""
    run(sys.executable, "-m", "venv", "environment", cwd=tmp_path)
    return lambda *arguments: run(tmp_path / "environment/bin/python", *arguments, cwd=tmp_path)


@pytest.fixture(scope="module")
def wheel(tmp_path_factory):
    """Without isolation it reuses the build folder, in which make has compiled every instruction set."""
    folder = tmp_path_factory.mktemp("dist")
    path = os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]])
    run(
        sys.executable, "-m", "pip", "wheel", "--no-deps", "--no-build-isolation", ROOT, cwd=folder, PATH=path
    )
    return next(folder.glob("*.whl"))


def test_the_sdist_has_every_file_that_an_install_from_git_has(tmp_path):
    run(
        sys.executable,
        "-c",
        f"import scikit_build_core.build as b; b.build_sdist({str(tmp_path)!r})",
        cwd=ROOT,
    )
    (sdist,) = tmp_path.glob("*.tar.gz")
    with tarfile.open(sdist) as archive:
        assert not [name for name in archive.getnames() if "/.venv" in name or "/build/" in name]
        files = {x.name.partition("/")[2]: archive.extractfile(x).read() for x in archive if x.isfile()}
    tracked = run("git", "ls-files", cwd=ROOT).splitlines()
    assert "CMakeLists.txt" in tracked
    assert [name for name in tracked if files.get(name) != (ROOT / name).read_bytes()] == []
    assert "PKG-INFO" in files


def test_the_wheel_has_the_headers_and_types(wheel):
    names = set(zipfile.ZipFile(wheel).namelist())
    needed = {
        str(path.relative_to(ROOT))
        for pattern in ("*/*.hpp", "*/*.cu", "*/*.py", "*.pyi")
        for path in (ROOT / "distlib").glob(pattern)
    }
    assert needed | {name.replace("__init__.py", "py.typed") for name in needed} <= names
    assert "distlib/native/include/distlib/distlib.hpp" in names
    assert "distlib/__init__.py" not in names
    assert wheel.stat().st_size < 10**7


def test_the_wheel_has_every_instruction_set(wheel, fresh):
    fresh("-m", "pip", "install", wheel)
    built = fresh("-c", "from distlib._native import instruction_sets; print(*instruction_sets())").split()
    needs = {"avx512": "AVX512_SKX", "avx2": "AVX2", "neon": "ASIMD"}
    assert built == [*(name for name, feature in needs.items() if __cpu_features__.get(feature)), "portable"]


@pytest.mark.parametrize("ours_first", [True, False])
def test_beside_virtualenv(wheel, fresh, ours_first, python):
    for package in [wheel, "virtualenv"][:: 1 if ours_first else -1]:
        fresh("-m", "pip", "install", package)
    assert fresh("-c", DRAW) == python("-c", DRAW)
    fresh("-m", "virtualenv", "--no-seed", "made-beside")
    if ours_first:
        fresh("-m", "pip", "uninstall", "-y", "distlib-stats")
        assert (
            fresh("-c", "import distlib.scripts, importlib.util as u; print(u.find_spec('distlib._native'))")
            == "None\n"
        )
        fresh("-m", "virtualenv", "--no-seed", "made-after")
    else:
        fresh("-m", "pip", "uninstall", "-y", "virtualenv", "distlib")
        assert fresh("-c", DRAW) == python("-c", DRAW)


def test_the_oldest_declared_dependencies(wheel, fresh, tmp_path):
    oldest = "numpy==1.26.1", "attrs==23.2.0", "scipy<1.17"
    fresh("-m", "pip", "install", wheel, *oldest, *FOR_TESTS)
    assert_quick_tests_pass(fresh, ROOT, tmp_path)


def test_an_install_from_a_git_url_by_clang_for_a_current_python(tmp_path, python):
    assert shutil.which("micromamba"), "install micromamba, which gets Python and clang from conda-forge"
    tools = tmp_path / "tools"
    channel = "--override-channels", "--channel", "conda-forge"
    run("micromamba", "create", "--yes", "--prefix", tools, *channel, *CURRENT, "pip", cwd=tmp_path)

    def current(*arguments):
        return run(tools / "bin/python", *arguments, cwd=tmp_path, CXX=str(tools / "bin/clang++"))

    # pip would keep the wheel of a commit, whatever had compiled it.
    options = "--no-cache-dir", "--log", "pip.log", PORTABLE
    current("-m", "pip", "install", *options, f"git+{ROOT.as_uri()}", "numpy>=2.5", "scipy", *FOR_TESTS)
    assert "compiler identification is Clang" in (tmp_path / "pip.log").read_text()
    assert current("-c", DRAW) == python("-c", DRAW)
    options = current("-m", "distlib.native", "clang++").split()
    assert f"-I{tools}" in options[0]
    programs.assert_host_gives_pythons_bits(
        [tools / "bin/clang++", *options, "-O2", "-march=native"], tmp_path
    )
    programs.assert_inexact_options_fail([tools / "bin/clang++", *options], tmp_path)
    # The tests must be those of the commit that was installed.
    run("git", "clone", ROOT, "committed", cwd=tmp_path)
    assert_quick_tests_pass(current, tmp_path / "committed", tmp_path)
