"""Uses of compound laws."""

import numpy as np

from distlib.random import Generator
from tests.helpers.atoms import build


def totals():
    build("total", np.array([0.1, 1.0]), Generator(0)).sample((9, 2))


WORKLOADS = [totals]
