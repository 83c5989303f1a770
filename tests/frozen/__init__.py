"""What a release must keep: digests of stream version 1, and saved states and pickles."""

import hashlib
import json
from pathlib import Path

import numpy as np

from distlib import distributions
from distlib.core.storage import STORAGES
from distlib.random import Generator

FOLDER = Path(__file__).parent
SEED, START, SIZE = 1, 2**32 - 1001, 200_000


def entries():
    """Return rows of family, parameters, dtype and digest."""
    return [json.loads(line) for line in (FOLDER / "digests.jsonl").read_text().splitlines()]


def digest(draws):
    return hashlib.sha256(np.asarray(draws).tobytes()).hexdigest()[:24]


def current_digest(name, parameters, dtype, device):
    law = getattr(distributions, f"{name}Distribution")(
        Generator(SEED, device=device).advance(START), *parameters
    )

    return digest(law.sample(out=np.empty(SIZE, STORAGES[dtype].dtype)))


def changed(device="cpu"):
    """Return the entries whose draws are no longer the pinned ones."""
    return [row for row in entries() if current_digest(*row[:3], device) != row[3]]
