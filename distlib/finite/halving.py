"""The tree of halves down which halving.hpp shares out a count."""

from typing import Any, NamedTuple

import numpy as np

from distlib.core.arrays import Array
from distlib.core.backend import Backend
from distlib.core.storage import FLOAT64
from distlib.cpu.instruction_sets import ROW_KERNELS
from distlib.dispatch.devices import device_of
from distlib.dispatch.kernels import call
from distlib.dispatch.rows import unplaced
from distlib.flat.arrays import module_of
from distlib.flat.chunks import computing_on

MOST_IN_SCRATCH = 256  # mirrored in halving.hpp
# A longer row is cut into subtrees, which fill the CPU's lanes and give a GPU many threads.
_LONGEST_WHOLE, _LEVELS_IN_A_BLOCK = 4096, 8
_BLOCK_LENGTH = 2**_LEVELS_IN_A_BLOCK


class Halving(NamedTuple):
    """Row kernels that give two numbers for each node, through `describe_nodes` in halves.hpp."""

    of_categories: str
    of_sums: str
    """Takes the sums of blocks of categories instead, and nothing else."""
    sum_index: int
    """Which of the last node's numbers is the sum of all."""

    def nodes(self, backend: Backend, rows: Array, nothing: float, *others: Array) -> tuple[Array, Array]:
        """Return each of the numbers as a matrix of the shape of `rows`.

        Parameters
        ----------
        backend : Backend
            That of the arrays.
        rows : array
            A matrix with a column for each category.
        nothing : float
            The entry for a category that adds nothing to a sum.
        *others
            The kernel's other operands: floats, or matrices with as many rows.
        """
        count, size = rows.shape
        if size > _LONGEST_WHOLE:
            with computing_on(device_of((rows,)) or "cpu", (rows,)):
                return self._nodes_by_blocks(backend, module_of(rows), rows, nothing, others)
        # A draw's lanes read one node of neighbouring rows.
        out = backend.empty((size, 2, count), FLOAT64).T
        backend.fill_rows(ROW_KERNELS[self.of_categories], out, FLOAT64, (rows, *others), unplaced, size)
        return out[:, 0], out[:, 1]

    def _nodes_by_blocks(
        self, backend: Backend, xp: Any, rows: Array, nothing: float, others: tuple[Array, ...]
    ) -> tuple[Array, Array]:
        count, size = rows.shape
        blocks = -(-size // _BLOCK_LENGTH)
        doubles = rows if rows.dtype == np.float64 else call("identity", x=rows)
        padded = xp.concatenate([doubles, xp.full((count, blocks * _BLOCK_LENGTH - size), nothing)], axis=1)
        operands = (
            padded.reshape(count, blocks, _BLOCK_LENGTH),
            *(x if type(x) is float else x[:, None] for x in others),
        )
        # At a distance of a power of two, the lanes' results would contend for the same lines of cache.
        lower = backend.empty((count, blocks, 2, _BLOCK_LENGTH + 4), FLOAT64)[..., :_BLOCK_LENGTH]
        backend.fill_rows(ROW_KERNELS[self.of_categories], lower, FLOAT64, operands, unplaced, _BLOCK_LENGTH)
        uppers = self._replace(of_categories=self.of_sums).nodes(
            backend, lower[..., self.sum_index, -1], -0.0
        )
        # Each level's nodes of padding are overwritten by the next level, or lie past the end.
        out, first = backend.empty((2, count, size + _BLOCK_LENGTH), FLOAT64), blocks - 1
        for width in (2**level for level in range(_LEVELS_IN_A_BLOCK)):
            for i in range(2):
                level = out[i, :, first : first + blocks * width].reshape(count, blocks, width)
                level[...] = lower[..., i, width - 1 : 2 * width - 1]
            halves = -(-size * 2 * width // _BLOCK_LENGTH)
            first += halves // 2
        for i, upper in enumerate(uppers):
            out[i, :, : blocks - 1], out[i, :, size - 1] = upper[:, :-1], upper[:, -1]
        return out[0, :, :size], out[1, :, :size]


SUMS = Halving("sum_halves", "sum_halves", 0)
"""The sums of the left half and of the right."""
SPLITS = Halving("split_weights", "split_shares", 1)
"""The lighter half's share, and the left's excess over the right, from weights and a table's totals."""


def scratch_for(size: int) -> int:
    """Return the workspace that a draw over this many categories needs."""
    return size if size <= MOST_IN_SCRATCH else 0
