"""The public header, from the installed package, in a folder outside the checkout. Packaging tries clang."""

import ctypes
import re
import subprocess
import sysconfig
from pathlib import Path

import numpy as np
import pytest

from distlib import native
from distlib.dispatch.intake import to_host
from distlib.distributions import BinomialDistribution, GammaDistribution, PoissonDistribution
from distlib.random import Generator
from tests.helpers import programs
from tests.helpers.families import FAMILIES
from tests.helpers.kernels import assert_same_bits
from tests.helpers.ptx.kernel import Kernel, TrapError
from tests.helpers.single_laws import MEMBERS, ROWS, generator, stacked

ROOT = Path(__file__).parents[2]
NVCC = Path(sysconfig.get_path("purelib"), "nvidia/cu13/bin/nvcc")
VARIED = [i for i, x in enumerate(FAMILIES) if x.name in ("Normal", "Binomial", "Gamma", "Uniform")]
kernels = pytest.mark.kernels


def gcc(*options):
    return ["g++", *native.options("g++"), "-Wall", "-Wextra", "-Wshadow", "-Werror", *options]


def ptx_by_nvcc(source, folder, *options):
    done = programs.compile_in(folder, [NVCC, *native.options("nvcc"), *options, "-ptx"], source, "user.cu")
    assert done.returncode == 0, done.stderr[:4000]
    assert options or not done.stderr, done.stderr[:4000]
    return (folder / "user").read_text()


def ptx_by_nvrtc(source, _, *options):
    from cuda.bindings import nvrtc

    def read(part):
        buffer = bytearray(getattr(nvrtc, f"nvrtcGet{part}Size")(program)[1])
        getattr(nvrtc, f"nvrtcGet{part}")(program, buffer)
        return buffer.decode().rstrip("\0")

    arguments = [x.encode() for x in (*native.options("nvrtc"), *options, "-arch=compute_90")]
    _, program = nvrtc.nvrtcCreateProgram(source.encode(), b"user.cu", 0, [], [])
    (status,) = nvrtc.nvrtcCompileProgram(program, len(arguments), arguments)
    assert (status, read("ProgramLog")) == (0, ""), read("ProgramLog")[:4000]
    return read("PTX")


def assert_kernel_gives_pythons_bits(ptx, indices, members):
    rows, expected = stacked(indices)
    found = np.empty((len(indices), ROWS, len(members)))
    pointers = np.array([rows.ctypes.data, found.ctypes.data], np.uint64)
    arguments = native.reserve(generator(), ROWS).tobytes() + pointers.tobytes()
    Kernel(ptx).launch(len(indices), ROWS, arguments, [(x.ctypes.data, x.nbytes) for x in (rows, found)])
    programs.assert_same_members(found, expected, indices, members)


@kernels
def test_every_family_under_gcc(tmp_path):
    programs.assert_host_gives_pythons_bits(gcc("-O3", "-march=native"), tmp_path)


def test_without_optimisation_in_a_later_standard(tmp_path):
    programs.assert_host_gives_pythons_bits(gcc("-std=gnu++20"), tmp_path, VARIED)


@kernels
def test_host_code_under_nvcc(tmp_path):
    command = [NVCC, *native.options("nvcc"), "-O2", "-Xcompiler=-march=native", f"-L{NVCC.parents[1]}/lib"]
    programs.assert_host_gives_pythons_bits(command, tmp_path, VARIED, "user.cu")


@kernels
@pytest.mark.parametrize("ptx_of", [ptx_by_nvcc, ptx_by_nvrtc])
@pytest.mark.parametrize("members", [("is_valid", "sample_at"), ("logpdf", "logsf", "ppf")], ids="-".join)
def test_every_family_in_a_kernel(ptx_of, members, tmp_path, long):
    ptx = ptx_of(programs.source_of(programs.EVERY_FAMILY, members, programs.KERNEL), tmp_path)
    assert ".const " not in ptx
    # The executor takes minutes to translate every family's functions.
    if long or "sample_at" in members:
        assert_kernel_gives_pythons_bits(ptx, programs.EVERY_FAMILY, members)


@kernels
@pytest.mark.parametrize(
    ("ptx_of", "options"),
    [
        (ptx_by_nvcc, ()),
        # CuPy adds these to every kernel's.
        (ptx_by_nvrtc, ("-ftz=true", "--device-as-default-execution-space")),
    ],
)
def test_every_member_in_a_kernel(ptx_of, options, tmp_path):
    ptx = ptx_of(programs.source_of(VARIED, MEMBERS, programs.KERNEL), tmp_path, *options)
    assert_kernel_gives_pythons_bits(ptx, VARIED, MEMBERS)


@kernels
def test_a_kernel_that_fuses_its_arithmetic_stops(tmp_path):
    source = 'extern "C" __global__ void kernel(double x) { if (distlib::Normal(0, 1).is_valid()) __trap(); }'
    ptx = ptx_by_nvcc(f"#include <distlib/distlib.hpp>\n{source}", tmp_path, "--fmad=true")
    with pytest.raises(TrapError, match="need --fmad=false"):
        Kernel(ptx).launch(1, 1, bytes(8), [])


@kernels
def test_inexact_options_fail(tmp_path):
    programs.assert_inexact_options_fail(gcc(), tmp_path)


def test_a_generator_moves_and_has_children_as_in_python(tmp_path):
    source = """
#define T float
#include <distlib/distlib.hpp>
#include <climits>
#include <cstdio>
int main() {
  distlib::Generator rng;
  if (!fread(&rng, sizeof rng, 1, stdin)) return 1;
  const distlib::Gamma gamma(2.5, 2);
  printf("%a\\n", gamma.sample(rng));
  printf("%a\\n", gamma.sample_at(rng.advance(3), 2));
  printf("%a\\n", gamma.sample_at(rng.child(7, LLONG_MIN, ULLONG_MAX, short(-1)), 1ull << 63));
  printf("%a\\n", gamma.sample_at(rng, -1));
  printf("%a\\n", distlib::Gamma(-1, 1).sample(rng));
  printf("%a\\n", double(distlib::Poisson(1e17).sample(rng)));
  printf("%a\\n", double(distlib::Poisson(40).sample(rng)));
  printf("%a\\n", gamma.sample(rng.child(2u)));
  printf("%a\\n", double(distlib::Binomial((1ll << 53) + 1, 0.5f).is_valid()));
  printf("%a\\n", gamma.sample(distlib::Generator(1, 2, 3, 0).advance(-5)));
  printf("%a\\n", gamma.sample(rng.advance(ULLONG_MAX)));
}"""
    assert not programs.compile_in(tmp_path, gcc(), source).stderr
    given = native.reserve(Generator(3).advance(9), 0).tobytes()
    lines = subprocess.run([tmp_path / "user"], input=given, capture_output=True).stdout.decode().split()
    rng = Generator(3).advance(9)
    gamma, child = GammaDistribution(rng, 2.5, 2), rng.child(7, -(2**63), 2**64 - 1, -1)
    expected = [gamma.sample(), gamma.sample_at(5), gamma.with_rng(child).sample_at(2**63), np.nan, np.nan]
    expected += [-(2.0**63), PoissonDistribution(rng.advance(3), 40).sample()]
    expected += [gamma.with_rng(rng.child(2)).sample(), 0, np.nan, np.nan]
    np.testing.assert_array_equal(list(map(float.fromhex, lines)), expected)


@pytest.mark.parametrize("misuse", ["law.sample_at(rng, 1.9)", "rng.advance(2.5)", "distlib::Generator{42}"])
def test_a_fraction_or_a_seed_does_not_compile(misuse, tmp_path):
    start = "#include <distlib/distlib.hpp>\nvoid use(distlib::Normal law, distlib::Generator rng) {"
    done = programs.compile_in(tmp_path, gcc("-w", "-fsyntax-only"), f"{start} {misuse}; }}")
    assert re.search("must be integers|no matching function for call to .distlib::Generator", done.stderr)


def test_a_raw_kernel(gpu):
    source = """
#include <distlib/distlib.hpp>
extern "C" __global__ void draw(const distlib::Generator rng, const double* shape, double* out) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  out[i] = distlib::Gamma(shape[i], 2).sample_at(rng, i);
}"""
    shape, rng = np.geomspace(0.01, 100, 256), generator()
    out = gpu.xp.empty(256)
    kernel = gpu.xp.RawKernel(source, "draw", options=native.options("nvrtc"))
    kernel((2,), (128,), (native.reserve(rng, 256), gpu.put(shape), out))
    assert_same_bits(to_host(out), GammaDistribution(generator(), shape, 2).sample())
    assert rng.position == generator().position + 256


def test_the_include_folder_holds_one_header_and_the_command_prints_the_options(python):
    folder = Path(native.include_dir())
    assert [x.relative_to(folder).as_posix() for x in folder.rglob("*.*")] == ["distlib/distlib.hpp"]
    assert python("-m", "distlib.native", "nvcc").split() == list(native.options("nvcc"))


def test_bad_arguments_leave_the_generator():
    rng = Generator(1).advance(2**64 - 5)
    for count, error, says in (
        (-1, ValueError, "count"),
        (2.0, TypeError, "count"),
        (5, ValueError, "4 positions"),
    ):
        with pytest.raises(error, match=says):
            native.reserve(rng, count)
    assert rng.position == 2**64 - 5
    with pytest.raises(TypeError, match="rng must be"):
        native.reserve(np.random.default_rng(0), 1)
    with pytest.raises(ValueError, match=r"compiler must be one of .* got 'msvc'"):
        native.options("msvc")


@kernels
def test_the_examples_kernel(tmp_path):
    ptx = ptx_by_nvrtc((ROOT / "examples/tau_leaping.cu").read_text(), tmp_path, "-ftz=true")
    counts, rates = np.zeros((50, 2), np.int64), np.array([[9, 3], [0.8, 0.9]])
    pointers = np.array([counts.ctypes.data, rates.ctypes.data], np.uint64)
    arguments = native.reserve(generator(), 0).tobytes() + pointers.tobytes() + np.int32([50, 6]).tobytes()
    Kernel(ptx).launch(1, 64, arguments, [(x.ctypes.data, x.nbytes) for x in (counts, rates)])
    expected, rng = np.zeros_like(counts), generator()
    for _ in range(6):
        births = PoissonDistribution(rng, rates[0] * np.column_stack([np.ones(50), expected[:, 0]])).sample()
        expected = births + BinomialDistribution(rng, expected, rates[1]).sample()
    assert_same_bits(counts, expected)


@kernels
def test_the_manuals_programs(tmp_path):
    host, device = re.findall(r"```cpp\n(.*?)```", (ROOT / "docs/loops.md").read_text(), re.DOTALL)
    shape, out = np.geomspace(0.01, 100, 64), np.empty((2, 64))
    argument = native.reserve(generator(), 64)
    assert not programs.compile_in(tmp_path, gcc("-O2", "-shared", "-fPIC"), host).stderr
    ctypes.CDLL(tmp_path / "user").fill(argument.ctypes, shape.ctypes, out[0].ctypes, ctypes.c_longlong(64))
    others = np.array([shape.ctypes.data, out[1].ctypes.data, 64], np.uint64).tobytes()
    regions = [(x.ctypes.data, x.nbytes) for x in (shape, out)]
    Kernel(ptx_by_nvrtc(device, tmp_path)).launch(1, 128, argument.tobytes() + others, regions)
    assert_same_bits(out, np.tile(GammaDistribution(generator(), shape).sample(), (2, 1)))
