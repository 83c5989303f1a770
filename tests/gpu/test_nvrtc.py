"""The GPU's kernels through the product's own compiler, which needs no GPU."""

import itertools
import re
import shutil
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context

import pytest

from distlib.core.storage import STORAGES
from distlib.cpu.instruction_sets import KERNELS
from distlib.gpu import compiler
from tests.helpers.compiled import compiled
from tests.helpers.kernels import family_of
from tests.helpers.launches import modes_of
from tools.machine_code import CORE_SAMPLERS, disassemble

SOURCE = compiler.sampler_source(KERNELS["Uniform"], STORAGES["float32"], "with_scalars")


def sources_of(kernel):
    """Return each loop for each precision, and for a core sampler each dtype. That for keys takes one."""
    if not kernel.samples:
        return [compiler.function_source(kernel)]
    units = list(itertools.product(modes_of(kernel), compiler.SAMPLER_LOOPS))
    # Only code that all samplers share tells the other dtypes apart, so the rest take one each, in turns.
    takes_integers = family_of(kernel) is None or family_of(kernel).is_discrete
    dtypes = [name for name, storage in STORAGES.items() if storage.greatest or takes_integers]
    if others := [unit for unit in itertools.product(dtypes, compiler.SAMPLER_LOOPS) if unit not in units]:
        units.append(others[kernel.family % len(others)])
    units.append((modes_of(kernel)[-1], compiler.KEYED_LOOP))
    return [compiler.sampler_source(kernel, STORAGES[dtype], loop) for dtype, loop in units]


def assert_compiles_exactly(source, architecture):
    cubin, ptx, log = compiled(source, architecture)
    assert cubin.startswith(b"\x7fELF")
    assert f".entry {compiler.ENTRY}" in ptx
    assert not log
    # Without .rn, the assembler may fuse a product into a sum.
    assert not re.search(r"\.ftz|\.approx|\b(mul|add|sub)\.f(32|64)", ptx)


@pytest.mark.kernels
@pytest.mark.parametrize("name", KERNELS)
def test_every_kernel_compiles_for_sm_90(name):
    for source in sources_of(KERNELS[name]):
        assert_compiles_exactly(source, "sm_90")


@pytest.mark.parametrize("architecture", ["sm_75", "sm_90", "sm_100"])
def test_a_few_compile_for_each_architecture(architecture):
    for name, index in (
        ("Normal", 3),
        ("Binomial", 22),
        ("QuantileKernel<Binomial>", 0),
        ("TailKernel<Gamma>", 0),
    ):
        assert_compiles_exactly(sources_of(KERNELS[name])[index], architecture)


@pytest.mark.kernels
@pytest.mark.parametrize("loop", ["with_scalars", "with_arrays"])
@pytest.mark.parametrize(("name", "dtype"), CORE_SAMPLERS)
def test_the_core_samplers_machine_code(name, dtype, loop):
    output, sass = disassemble(name, dtype, loop)
    assert "STG.E.128" in sass
    assert not re.search(r"\b(STL|LDL)\b", sass)
    assert not re.search(r"(div|rem)\.[su]64", output.ptx)


def test_the_cache_is_keyed_shared_and_mended(tmp_path, monkeypatch):
    monkeypatch.setenv("DISTLIB_CACHE_DIR", str(tmp_path))
    with ProcessPoolExecutor(3, get_context("spawn")) as pool:
        (path,) = set(pool.map(compiler.cached_cubin, [SOURCE] * 3, ["sm_90"] * 3))
    whole, written = path.read_bytes(), path.stat().st_ino
    assert compiler.cached_cubin(SOURCE, "sm_90").stat().st_ino == written
    path.write_bytes(whole[:100])
    assert compiler.cached_cubin(SOURCE, "sm_90").read_bytes() == whole

    from cuda.bindings import nvrtc

    paths = {path, compiler.cached_cubin(SOURCE, "sm_75"), compiler.cached_cubin(SOURCE + "\n", "sm_90")}
    for owner, name, value in (
        (compiler, "_headers_digest", lambda _: "edited"),
        (compiler, "OPTIONS", (*compiler.OPTIONS, "-DX")),
        (nvrtc, "nvrtcVersion", lambda: (0, 99, 0)),
    ):
        monkeypatch.setattr(owner, name, value)
        paths.add(compiler.cached_cubin(SOURCE, "sm_90"))
    assert len(paths) == 6


@pytest.mark.parametrize(
    ("header", "matters"),
    [("core/target.hpp", True), ("gpu/entry.cu", True), ("distributions/zipf.hpp", False)],
)
def test_the_key_has_only_the_headers_that_a_source_reaches(header, matters, tmp_path, monkeypatch):
    shutil.copytree(compiler.SOURCE_ROOT, tmp_path / "copy")
    monkeypatch.setattr(compiler, "SOURCE_ROOT", tmp_path / "copy")
    before = compiler.fingerprint(SOURCE, "sm_90")
    with (tmp_path / "copy" / header).open("a") as file:
        file.write("// edited\n")
    assert (compiler.fingerprint(SOURCE, "sm_90") != before) == matters
