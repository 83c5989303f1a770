"""Stream version 1 and what users have saved. A failure here is a broken promise, not a stale fixture."""

import json
import pickle
import shutil
import subprocess

import numpy as np
import pytest

from distlib.core.storage import STORAGES
from distlib.cpu.instruction_sets import SUPPORTED
from distlib.distributions import NormalDistribution
from distlib.gpu.compiler import SOURCE_ROOT
from distlib.random import Generator
from tests import frozen
from tests.families import BY_NAME, FAMILIES
from tests.kernels import write_laws_header


def test_every_sampler_is_pinned():
    pinned = {(name, tuple(parameters)) for name, parameters, _, _ in frozen.entries()}
    assert {(family.name, parameters) for family in FAMILIES for parameters in family.samplers} <= pinned


@pytest.mark.parametrize("instruction_set", ["avx512", "avx2", "neon", "portable"])
def test_digests_on_each_instruction_set(instruction_set, python):
    if instruction_set not in SUPPORTED:
        pytest.skip(f"this processor has no {instruction_set}")
    assert (
        python(
            "-c",
            "import tests.frozen; print(tests.frozen.changed())",
            DISTLIB_INSTRUCTION_SET=instruction_set,
        )
        == "[]\n"
    )


def test_digests(device):
    assert frozen.changed(device.name) == []


@pytest.mark.arm
@pytest.mark.parametrize(
    "build",
    [["-DDISTLIB_TARGET=neon", "-DDISTLIB_PACKED=4"], ["-DDISTLIB_TARGET=portable"]],
    ids=["neon", "portable"],
)
def test_digests_on_arm(build, tmp_path):
    assert shutil.which("qemu-aarch64"), "install qemu-user and g++-aarch64-linux-gnu"
    write_laws_header(tmp_path)
    sources = [frozen.FOLDER / "draw.cpp", SOURCE_ROOT / "cpu/tiles.cpp", SOURCE_ROOT / "cpu/variates.cpp"]
    options = [
        "-std=c++17",
        "-O2",
        "-static",
        "-ffp-contract=off",
        "-Wno-psabi",
        f"-I{SOURCE_ROOT}",
        f"-I{tmp_path}",
    ]
    subprocess.run(["aarch64-linux-gnu-g++", *options, *build, *sources, "-o", tmp_path / "draw"], check=True)
    key = np.random.SeedSequence(frozen.SEED).generate_state(3)
    for name, parameters, dtype, pinned in frozen.entries():
        storage = STORAGES[dtype]
        arguments = [
            BY_NAME[name].cls._law,
            storage.code,
            storage.itemsize,
            frozen.SIZE,
            frozen.START,
            *key,
            *parameters,
        ]
        drawn = subprocess.check_output(["qemu-aarch64", tmp_path / "draw", *map(str, arguments)])
        assert frozen.digest(np.frombuffer(drawn, np.uint8)) == pinned, (name, parameters, dtype)


def test_a_saved_state_continues():
    saved = json.loads((frozen.FOLDER / "state-1.json").read_text())
    rng = Generator.from_state(saved["state"])
    assert rng.state == saved["state"]
    assert NormalDistribution(rng).sample(3).tolist() == saved["next normals"]
    assert NormalDistribution(rng.spawn(1)[0]).sample(3).tolist() == saved["next child's normals"]


def test_saved_pickles_continue():
    saved = pickle.loads((frozen.FOLDER / "pickles-1.pkl").read_bytes())
    assert len(saved) >= 29
    for law, draws in saved:
        assert law.sample((2, *law.batch_shape)).tolist() == draws
