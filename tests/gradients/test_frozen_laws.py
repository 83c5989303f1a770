"""The frameworks' laws that users have pickled, and the draws that a seed or a key has given."""

import hashlib
import pickle
from pathlib import Path

import numpy as np
import pytest

pytestmark = [pytest.mark.interop, pytest.mark.filterwarnings("ignore::DeprecationWarning")]
FROZEN = Path(__file__).parent.parent / "frozen"


def digest(law):
    torch, jax = pytest.importorskip("torch"), pytest.importorskip("jax")
    torch.manual_seed(0)
    draws = (
        law.sample((50,))
        if isinstance(law, torch.distributions.Distribution)
        else law.sample(jax.random.key(0), 50)
    )
    assert np.isfinite(np.asarray(law.log_prob(draws))).all()
    return hashlib.sha256(np.asarray(draws).tobytes()).hexdigest()[:16]


@pytest.mark.parametrize("name", ["frameworks-1.pkl", "frameworks-2.pkl", "frameworks-3.pkl"])
def test_a_stored_law_opens_and_draws_as_it_did(name):
    for module in "pyro", "numpyro":
        pytest.importorskip(module)
    laws, digests = pickle.loads((FROZEN / name).read_bytes())
    assert list(map(digest, laws)) == digests
