"""Users' own classes as cloudpickle copies them, which is how Dask and joblib send a notebook's laws."""

import pickle
import sys

import numpy as np
import pytest

from distlib import distributed
from distlib.distributions import ContinuousDistribution
from distlib.model import POSITIVE, Parameter, family, parameter
from distlib.random import Generator
from tests import frozen

pytestmark = pytest.mark.interop


def test_a_local_class_draws_on_other_processes():
    @family
    class Own(ContinuousDistribution):
        rate: Parameter = parameter(POSITIVE)
        support_lower_bound = 0

        def log_density(self, x):
            return np.log(self.rate) - self.rate * x

    expected = Own(Generator(1), 2.0).sample(4)
    lazy = distributed.sample(Own(Generator(1), 2.0), (4,), chunks=2)
    assert lazy.compute(scheduler="processes", num_workers=1).tolist() == expected.tolist()


@pytest.mark.skipif(sys.version_info[:2] != (3, 11), reason="the file holds Python 3.11's bytecode")
def test_saved_classes_continue_and_build_new_laws():
    saved = pickle.loads((frozen.FOLDER / "own-classes-1.pkl").read_bytes())
    assert len(saved) >= 6
    for stored, draws, parameters, new_draws in saved:
        law = pickle.loads(stored)
        np.testing.assert_allclose(law.sample(5), draws, 1e-12)
        np.testing.assert_allclose(type(law)(Generator(7), *parameters).sample(5), new_draws, 1e-12)
