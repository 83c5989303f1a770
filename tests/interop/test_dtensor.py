"""PyTorch's tensors as positions and seeds, and its sharded ones as ``out``."""

import itertools
import socket
from concurrent.futures import ThreadPoolExecutor
from types import SimpleNamespace

import numpy as np
import pytest

from distlib.dispatch.shards import blocks_of
from distlib.distributions import NormalDistribution
from distlib.random import Generator

pytestmark = pytest.mark.interop


def test_two_processes_fill_their_shards(python, tmp_path):
    loopback = next(name for _, name in socket.if_nameindex() if name.startswith("lo"))

    def rank(number):
        return python("-m", "tests.helpers.ranks", number, tmp_path / "store", GLOO_SOCKET_IFNAME=loopback)

    with ThreadPoolExecutor(2) as pool:
        assert all("equal" in printed for printed in pool.map(rank, range(2)))


def test_meshes_of_more_ranks_are_cut_as_pytorch_cuts_them():
    import torch
    from torch.distributed.tensor.placement_types import Shard, _StridedShard

    whole, ranks = torch.arange(23 * 5).reshape(23, 5), (3, 2, 4)
    kinds = Shard(0), Shard(1), _StridedShard(0, split_factor=2)
    for placements in itertools.product(kinds, repeat=3):
        for coordinates in np.ndindex(ranks):
            expected = whole
            for placement, rank, count in zip(placements, coordinates, ranks, strict=True):
                expected = placement._split_tensor(expected, count, with_padding=False)[0][rank]
            mesh = SimpleNamespace(shape=ranks, get_coordinate=lambda at=coordinates: at)
            tensor = SimpleNamespace(shape=whole.shape, device_mesh=mesh, placements=placements)
            shard = torch.full_like(expected, -1)
            for local, within in blocks_of(tensor, tuple(shard.shape)):
                shard[local] = whole[within]
            assert torch.equal(shard, expected)


def test_tensors_as_seeds_positions_and_indices():
    import torch

    law = NormalDistribution(Generator.batch(torch.tensor([4, 9], dtype=torch.int16)))
    drawn = law.sample_at(torch.tensor([2, 0, 1, 0])[::2], out=torch.empty(2))
    assert drawn.tolist() == np.diag(law.sample((2, 3), dtype="float32")[:, ::-1]).tolist()
    assert law.sample((2, 3), index=torch.tensor(1)).shape == (3,)
    with pytest.raises(TypeError, match="index"):
        law.sample((2, 3), index=torch.tensor(True))
