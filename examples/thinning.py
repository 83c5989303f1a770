"""Binomial thinning of a sparse count matrix: ``python examples/thinning.py [rows]``."""

import numpy as np
from harness import size, timed
from scipy import sparse

from distlib.distributions import BinomialDistribution
from distlib.random import Generator

ROWS, COLUMNS, KEPT = size(100_000), 2000, 0.25
setup = np.random.default_rng(0)
counts = sparse.random_array((ROWS, COLUMNS), density=0.05, format="csr", dtype=np.int32, rng=setup)
counts.data[:] = setup.geometric(0.2, counts.nnz)

# Zeros stay zero, so only the stored values are drawn, straight into the copy's int32 array.
thinned = counts.copy()
timed("distlib", lambda: BinomialDistribution(Generator(3), counts.data, KEPT).sample(out=thinned.data))
timed("NumPy", lambda: setup.binomial(counts.data, KEPT).astype(np.int32))

assert (thinned.data <= counts.data).all()
thinned.eliminate_zeros()
total, kept = counts.sum(), thinned.sum()
print(f"kept {kept / total:.5f} of {total:,} reads (asked for {KEPT}), in {thinned.nnz:,} entries")
assert abs(kept - KEPT * total) < 5 * np.sqrt(total * KEPT * (1 - KEPT))
