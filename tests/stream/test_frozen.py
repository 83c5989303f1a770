"""Stream version 1 and what users have saved. A failure here is a broken promise, not a stale fixture."""

import json
import pickle
import shutil
import subprocess

import numpy as np
import pytest

from distlib.cpu.instruction_sets import SUPPORTED
from distlib.distributions import LogNormalDistribution, NormalDistribution
from distlib.random import Generator
from tests import frozen
from tests.helpers.derived import every_derived
from tests.helpers.families import FAMILIES
from tests.helpers.vectors import every_vector_law


def test_every_sampler_is_pinned():
    pinned = {(pin.family, tuple(pin.parameters)) for pin in frozen.pins()}
    assert {(family.name, parameters) for family in FAMILIES for parameters in family.samplers} <= pinned


@pytest.mark.parametrize("instruction_set", ["avx512", "avx2", "neon", "portable"])
def test_digests_on_each_instruction_set(instruction_set, python):
    if instruction_set not in SUPPORTED:
        pytest.skip(f"{instruction_set} is not built, or this processor lacks it")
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


@every_derived
def test_digests_of_derived_laws(family, device):
    pinned = {tuple(row[1]): row[2] for row in frozen.rows("derived.jsonl") if row[0] == family.name}
    assert set(family.samplers) <= set(pinned)
    assert {
        parameters: frozen.derived_digest(family, parameters, device.name) for parameters in pinned
    } == pinned


@every_vector_law
def test_digests_of_vectors(family, device):
    pinned = [row[1:] for row in frozen.rows("vectors.jsonl") if row[0] == family.name]
    assert pinned == [[i, frozen.vector_digest(family, i, device.name)] for i in range(len(family.rows))]


@pytest.mark.arm
@pytest.mark.parametrize(
    "build",
    [["-DDISTLIB_TARGET=neon", "-DDISTLIB_PACKED=4"], ["-DDISTLIB_TARGET=portable"]],
    ids=["neon", "portable"],
)
def test_digests_on_arm(build, tmp_path):
    assert shutil.which("qemu-aarch64"), "install qemu-user and g++-aarch64-linux-gnu"
    program = frozen.build_draw(tmp_path, "aarch64-linux-gnu-g++", "-O2", "-static", *build)
    for pin in frozen.pins():
        drawn = subprocess.check_output(["qemu-aarch64", program, *pin.arguments()])
        assert frozen.digest(np.frombuffer(drawn, np.uint8)) == pin.digest, pin


def test_laws_from_moments_keep_their_parameters():
    for mean, deviation, mu, sigma in frozen.rows("from_moments.jsonl"):
        law = LogNormalDistribution.from_moments(mean=mean, standard_deviation=deviation)
        assert (law.mu, law.sigma) == (mu, sigma)


def test_a_saved_state_continues():
    saved = json.loads((frozen.FOLDER / "state-1.json").read_text())
    rng = Generator.from_state(saved["state"])
    assert rng.state == saved["state"]
    assert NormalDistribution(rng).sample(3).tolist() == saved["next normals"]
    assert NormalDistribution(rng.spawn(1)[0]).sample(3).tolist() == saved["next child's normals"]


def test_saved_pickles_of_derived_laws_continue():
    saved = pickle.loads((frozen.FOLDER / "derived-1.pkl").read_bytes())
    assert len(saved) >= 13
    for law, draws in saved:
        np.testing.assert_allclose(law.sample((2, *law.batch_shape)), draws, 1e-12)


def test_saved_pickles_of_vectors_continue():
    saved = pickle.loads((frozen.FOLDER / "vectors-1.pkl").read_bytes())
    assert len(saved) >= 4
    for law, draws in saved:
        np.testing.assert_allclose(law.sample((2, *law.batch_shape)), draws, 1e-12)


def test_saved_samplers_continue():
    """Each draws on through what its buffer held, and past the next refill."""
    saved = pickle.loads((frozen.FOLDER / "samplers-1.pkl").read_bytes())
    assert len(saved) >= 6
    for sampler, draws in saved:
        assert [sampler() for _ in draws] == draws


def test_saved_generalized_gamma_and_johnson_laws_continue():
    saved = pickle.loads((frozen.FOLDER / "flexible-1.pkl").read_bytes())
    assert len(saved) == 2
    for law, draws in saved:
        assert law.sample((2, *law.batch_shape)).tolist() == draws


def test_saved_fits_keep_their_numbers():
    saved = pickle.loads((frozen.FOLDER / "fits-1.pkl").read_bytes())
    assert len(saved) >= 6
    for fit, text, *numbers in saved:
        # The text of the batch of two has the greater estimate where their median belongs.
        for wrong, median in (
            ("2.9934    2.9934", "2.7553    2.9934"),
            ("1.29854   1.29854", "1.11348   1.29854"),
        ):
            text = text.replace(wrong, median)
        is_one = not isinstance(fit, tuple) and not fit.batch_shape and fit.converged and fit.parameters
        assert repr(fit).split() == (text + "; intervals by Wald's method" * bool(is_one)).split()
        best = fit[0] if isinstance(fit, tuple) else fit
        np.testing.assert_equal([best.parameters, best.standard_errors, best.covariance, best.aic], numbers)


def test_saved_regressions_still_predict():
    saved = pickle.loads((frozen.FOLDER / "regressions-1.pkl").read_bytes())
    assert len(saved) == 4
    for fit, rows, parameters, predicted, means in saved:
        np.testing.assert_equal(fit.parameters, parameters)
        np.testing.assert_allclose(fit.predict(rows).mean, predicted, 1e-12)
        np.testing.assert_allclose(fit.law.mean, means, 1e-12)


def test_saved_pickles_continue():
    saved = pickle.loads((frozen.FOLDER / "pickles-1.pkl").read_bytes())
    assert len(saved) >= 29
    for law, draws in saved:
        assert law.sample((2, *law.batch_shape)).tolist() == draws
