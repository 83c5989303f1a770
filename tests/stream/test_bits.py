"""The headers at the level of bits: Philox, injected fields, and which counters each sampler reads."""

import subprocess
from collections import defaultdict
from pathlib import Path

import numpy as np
import pytest

from distlib.gpu.compiler import SOURCE_ROOT
from tests.helpers.families import FAMILIES
from tests.helpers.kernels import write_laws_header


@pytest.fixture(scope="module")
def probe(tmp_path_factory):
    folder = tmp_path_factory.mktemp("probe")
    write_laws_header(folder)
    options = [
        "-std=c++17",
        "-ffp-contract=off",
        "-DDISTLIB_TARGET=portable",
        f"-I{SOURCE_ROOT}",
        f"-I{folder}",
    ]
    subprocess.run(
        ["g++", *options, Path(__file__).with_name("probe.cpp"), "-o", folder / "probe"], check=True
    )
    return lambda *arguments: subprocess.check_output(
        [folder / "probe", *map(str, arguments)], text=True
    ).splitlines()


def test_philox_known_answers(probe):
    """From Random123's published vectors."""
    assert probe("philox", *"000000") == ["6627e8d5e169c58d bc57ac4c9b00dbd8"]
    words = (0x243F6A88, 0x85A308D3, 0x13198A2E, 0x03707344, 0xA4093822, 0x299F31D0)
    assert probe("philox", *words) == ["d16cfe0994fdcceb 5001e42024126ea1"]


@pytest.mark.parametrize(
    ("field", "spare"), [(0, 0), (0, 1000), (0, 2**32 - 1), (2, 2**31), (5000, 2**30), (2**31, 0)]
)
def test_a_tiny_float32_radius_is_refined(probe, field, spare):
    u = ((field >> 1) + (0.5 if field >= 2**16 else ((spare >> 1) + 0.5) / 2**31)) / 2**31
    (radius,) = map(float, probe("radius", field, spare))
    assert radius == pytest.approx(np.sqrt(-2 * np.log(u)), rel=1e-6)
    assert radius > 8 or (field, spare) not in ((0, 0), (0, 1000))


def test_the_screen_decides_only_as_the_exact_test_does(probe):
    rng = np.random.default_rng(0)
    means = 20 * 10 ** (rng.random(150) * rng.choice([0.1, 1, 14.3], 150))
    shares = 0.5 * 10 ** -(rng.random(150) * rng.choice([0, 0.3, 15], 150))
    counts = np.minimum(np.ceil(means / shares), 2**53)
    binomials = [(n, p) for n, mean in zip(counts, means, strict=True) for p in (mean / n, 1 - mean / n)]
    for parameters in [(20,), (40, 0.5), (2**53, 0.5), *means[:, None], *binomials]:
        wrong, undecided = map(float, probe("screen", *parameters)[0].split())
        assert wrong == 0, parameters
        assert 1 < undecided < 1.01, parameters


def test_no_two_uses_read_one_block(probe):
    readers = defaultdict(set)
    for family in FAMILIES:
        for parameters in family.samplers:
            for precision in ["float64"] if family.is_discrete else ["float64", "float32"]:
                lines = [
                    tuple(map(int, line.split()))
                    for line in probe("trace", family.cls._law, precision, *parameters)
                ]
                assert len(set(lines)) == len(lines) >= 250, (family.name, parameters)
                for _, tag in lines:
                    readers[tag].add((family.name, precision))
    assert all(len(users) == 1 for users in readers.values())
    assert len({tag >> 24 for tag in readers}) == len(FAMILIES)
