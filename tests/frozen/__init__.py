"""What a release must keep: digests of stream version 1, and saved states and pickles.

``digests.jsonl`` pins a long run of each sampler in the table. ``branches.jsonl`` pins the draws that take a
branch which those runs miss, by their own parameters and position; ``python -m tools.unpinned`` finds them.
``derived.jsonl`` pins derived laws, ``vectors.jsonl`` the continuous laws of vectors, and ``tables.jsonl``
the laws of categories and counts. ``choices.jsonl`` pins children, permutations and choices, and
``atoms.jsonl`` laws with atoms, sums and compound laws.
"""

import hashlib
import json
import subprocess
from pathlib import Path
from typing import NamedTuple

import attrs
import numpy as np

from distlib import distributions
from distlib.core.storage import STORAGES
from distlib.dispatch.intake import to_host
from distlib.gpu.compiler import SOURCE_ROOT
from distlib.random import Generator
from tests.helpers.kernels import write_laws_header

FOLDER = Path(__file__).parent
SEED, START, SIZE = 1, 2**32 - 1001, 200_000
KEY = tuple(np.random.SeedSequence(SEED).generate_state(3).tolist())


class Pin(NamedTuple):
    family: str
    parameters: list
    dtype: str
    digest: str
    position: int = START
    size: int = SIZE
    reaches: str = ""

    @property
    def cls(self):
        return getattr(distributions, f"{self.family}Distribution")

    def completed(self):
        """Return the pin with the defaults of the parameters that are younger than it."""
        younger = self.cls._names[len(self.parameters) :]
        defaults = [attrs.fields_dict(self.cls)[name].default for name in younger]
        return self._replace(parameters=[*self.parameters, *defaults])

    def current_digest(self, device="cpu", *, per_element=False):
        parameters = [np.full(self.size, x, float) if per_element else x for x in self.parameters]
        named = dict(zip(self.cls._names, parameters, strict=True))
        law = self.cls(Generator(SEED, device=device).advance(self.position), **named)
        return digest(law.sample(out=np.empty(self.size, STORAGES[self.dtype].dtype)))

    def arguments(self):
        """Return the command line on which draw.cpp gives these draws."""
        storage = STORAGES[self.dtype]
        placed = self.cls._law, storage.code, storage.itemsize, self.size, self.position, *KEY
        return list(map(str, (*placed, *self.parameters)))


def rows(name):
    return [json.loads(line) for line in (FOLDER / name).read_text().splitlines()]


def pins():
    return [Pin(*row).completed() for name in ("digests.jsonl", "branches.jsonl") for row in rows(name)]


def digest(draws):
    return hashlib.sha256(np.asarray(draws).tobytes()).hexdigest()[:24]


def changed(device="cpu"):
    """Return the pins whose draws have changed, with scalar parameters or with an array of each."""
    return [
        pin
        for pin in pins()
        if not pin.digest == pin.current_digest(device) == pin.current_digest(device, per_element=True)
    ]


def derived_digest(row, parameters, device="cpu"):
    """Digest a derived law's draws, rounded if they come by inversion, whose last bits may move."""
    draws = to_host(row(parameters, Generator(SEED, device=device).advance(START)).sample(5000))
    by_inversion = not row.is_discrete and any(
        kind in row.name for kind in ("Truncated", "Ranked", "Nested", "Own", "Log")
    )
    return digest(draws.astype(np.float32) if by_inversion else draws)


def vector_digest(family, row, device="cpu"):
    """Digest the draws at one row of parameters. A copula's come by inversion, and are rounded."""
    draws = to_host(family(Generator(SEED, device=device).advance(START), family.rows[row]).sample(5000))
    return digest(draws.astype(np.float32) if family.name == "Copula" else draws)


def build_draw(folder, compiler, *options, root=SOURCE_ROOT):
    """Compile draw.cpp into the folder, against the headers under `root`, and return the program."""
    write_laws_header(folder)
    sources = FOLDER / "draw.cpp", root / "cpu/tiles.cpp", root / "cpu/variates.cpp"
    options += "-std=c++17", "-ffp-contract=off", "-Wno-psabi", f"-I{root}", f"-I{folder}"
    subprocess.run([compiler, *options, *sources, "-o", folder / "draw"], check=True)
    return folder / "draw"
