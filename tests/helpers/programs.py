"""Users' C++ programs and CUDA kernels over the public header."""

import subprocess

import numpy as np

from distlib import native
from tests.helpers.families import FAMILIES
from tests.helpers.kernels import assert_same_bits
from tests.helpers.single_laws import MEMBERS, ROWS, WIDTH, call_of, generator, stacked

EVERY_FAMILY = range(len(FAMILIES))
# Names that the private code uses too. The user's must neither break it nor be changed by it.
PRELUDE = """
#define Real float
#define pi 3
#define V "v"
#define square(a, b) a
struct Key {};
namespace detail {}
#include <distlib/distlib.hpp>
static_assert(sizeof(Real) == 4 && pi == 3 && sizeof V == 2 && square(2, 1) == 2);
#if defined(DISTLIB_UNROLL) || defined(DISTLIB_ANYWHERE)
#error "a macro has leaked"
#endif
using namespace distlib;
using namespace detail;
static_assert(sizeof(Key) == 1);
"""
HOST = """
#include <cstdio>
#include <cstring>
#include <fenv.h>
int main(int count, char**) {
  static double rows[FAMILY_COUNT][ROWS][WIDTH], results[FAMILY_COUNT][ROWS][MEMBER_COUNT];
  Generator rng;
  if (!fread(&rng, sizeof rng, 1, stdin) || !fread(rows, sizeof rows, 1, stdin)) return 1;
  if (count > 1) {
    fesetround(FE_TOWARDZERO);
#ifdef __x86_64__
    __builtin_ia32_ldmxcsr(__builtin_ia32_stmxcsr() | 0x8040);
#endif
  }
  for (int family = 0; family < FAMILY_COUNT; ++family)
    for (int i = 0; i < ROWS; ++i) members(family, rng, i, rows[family][i], results[family][i]);
  fwrite(results, sizeof results, 1, stdout);
  return count > 1 && fegetround() != FE_TOWARDZERO;
}
"""
KERNEL = """
extern "C" __global__ void kernel(const Generator rng, const double* rows, double* results) {
  const int at = blockIdx.x * ROWS + threadIdx.x;
  members(blockIdx.x, rng, threadIdx.x, rows + at * WIDTH, results + at * MEMBER_COUNT);
}
"""


def source_of(indices, members, main):
    """Return a program that gives these members of these families."""
    mark = "__device__" * (main is KERNEL)
    cases = ""
    for place, index in enumerate(indices):
        cls = FAMILIES[index].cls
        parameters = ", ".join(f"row[{2 + j}]" for j in range(len(cls._names)))
        stores = "".join(f"result[{j}] = number({call_of(member)}); " for j, member in enumerate(members))
        cases += f"  if (family == {place}) {{ {cls._short_name} law({parameters}); {stores}}}\n"
    return f"""{PRELUDE}
enum {{ FAMILY_COUNT = {len(indices)}, ROWS = {ROWS}, WIDTH = {WIDTH}, MEMBER_COUNT = {len(members)} }};
{mark} double number(double x) {{ return x; }}
{mark} double number(bool x) {{ return x; }}
{mark} double number(long long x) {{
  return x < -(1ll << 62) ? __builtin_bit_cast(double, 0x7ff8ull << 48) : x;
}}
{mark} void members(int family, const Generator& rng, int i, const double* row, double* result) {{
{cases}}}
{main}"""


def assert_same_members(found, expected, indices, members):
    for index, own, pythons in zip(indices, found, expected, strict=True):
        for member, column in zip(members, own.T, strict=True):
            wanted = pythons[:, MEMBERS.index(member)]
            # An integer has no negative zero.
            wanted = wanted + 0.0 if member == "sample_at" and FAMILIES[index].is_discrete else wanted
            try:
                assert_same_bits(column.copy(), wanted.copy())
            except AssertionError as error:
                raise AssertionError(f"{FAMILIES[index].name}.{member} {error}") from None


def compile_in(folder, command, source, name="user.cpp"):
    """Compile to the file `user`, beside a user's own headers that have the names of private ones."""
    for header in "core/target.hpp", "random/philox.hpp":
        (folder / header).parent.mkdir(exist_ok=True)
        (folder / header).write_text("#error this is the user's\n")
    (folder / name).write_text(source)
    arguments = [command[0], "-I.", *command[1:], name, "-o", "user"]
    return subprocess.run(arguments, cwd=folder, capture_output=True, text=True)


def assert_host_gives_pythons_bits(command, folder, indices=EVERY_FAMILY, name="user.cpp"):
    done = compile_in(folder, command, source_of(indices, MEMBERS, HOST), name)
    assert (done.returncode, done.stderr) == (0, ""), done.stderr[:4000]
    rows, expected = stacked(indices)
    given = native.reserve(generator(), ROWS).tobytes() + rows.tobytes()
    for mode in [], ["flushing"]:
        output = subprocess.run([folder / "user", *mode], input=given, capture_output=True, check=True).stdout
        assert_same_members(np.frombuffer(output).reshape(expected.shape), expected, indices, MEMBERS)


def assert_inexact_options_fail(command, folder):
    source = "#include <distlib/distlib.hpp>\nint main() {}"

    def complaint(*options):
        done = compile_in(folder, [*options, "-O2"], source)
        done = done if done.returncode else subprocess.run([folder / "user"], capture_output=True, text=True)
        return done.stderr if done.returncode else ""

    assert not complaint(*command, "-march=native")
    assert "distlib.native.options()" in complaint(command[0], f"-I{native.include_dir()}", "-std=c++17")
    fused = "-march=native", "-ffp-contract=fast"
    for options in ["-ffast-math"], ["-funsafe-math-optimizations"], ["-freciprocal-math"], fused:
        assert "need exact arithmetic" in complaint(*command, *options), options
