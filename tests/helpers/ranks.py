"""One of two processes that fill DTensors: ``python -m tests.helpers.ranks RANK FILE``."""

import datetime
import sys

import numpy as np
import pytest
import torch
from torch import distributed
from torch.distributed.tensor import DeviceMesh, DTensor, Partial, Replicate, Shard, distribute_tensor
from torch.distributed.tensor.debug import CommDebugMode
from torch.distributed.tensor.placement_types import _StridedShard

from distlib.distributions import (
    CategoricalDistribution,
    DirichletDistribution,
    GammaDistribution,
    NormalDistribution,
)
from distlib.random import Generator

LAWS = [
    (NormalDistribution, (5, 7), torch.bfloat16),
    (NormalDistribution, (1, 1), torch.float32),
    (lambda rng: GammaDistribution(rng, np.arange(1, 8)).truncate(0.5, 9), (9, 7), torch.float64),
    (lambda rng: DirichletDistribution(rng, np.arange(1, 16).reshape(5, 3)), (5, 3), torch.float32),
    (lambda rng: CategoricalDistribution(rng, weights=np.eye(3) + 1), (8, 3), torch.int32),
]


def check_shards(mesh, placements):
    for build, shape, dtype in LAWS:
        plain, law = (build(Generator(1).advance(2**32 - 9)) for _ in range(2))
        whole = plain.sample(out=torch.empty(shape, dtype=dtype))
        # PyTorch's own cut of the whole says what each rank must hold.
        expected, out = (
            distribute_tensor(x, mesh, placements, src_data_rank=None) for x in (whole, 0 * whole)
        )
        with CommDebugMode() as communication:
            assert law.sample(out=out) is out
        assert not communication.get_total_counts()
        assert torch.equal(out.to_local(), expected.to_local()), (law, placements)
        assert law.rng.position == plain.rng.position


def check_a_parameter(mesh):
    weight = torch.nn.Parameter(distribute_tensor(torch.zeros(3, 5), mesh, [Shard(1)]))
    law, loss = NormalDistribution(rng=1), (weight * weight).sum()
    with pytest.raises(RuntimeError, match="requires grad"):
        law.sample(out=weight)
    with torch.no_grad():
        law.sample((3, 2, 10), index=np.s_[:, 1, ::-2], out=weight)
    expected = NormalDistribution(rng=1).sample((3, 2, 10), dtype="float32")[:, 1, ::-2]
    assert weight.full_tensor().tolist() == expected.tolist()
    with pytest.raises(RuntimeError, match="modified by an inplace operation"):
        loss.backward()


def check_refusals(mesh):
    law, local = NormalDistribution(rng=1), torch.zeros(3)
    sharded = DTensor.from_local(local, mesh, [Shard(0)])
    with pytest.raises(ValueError, match="sharded or replicated"):
        law.sample(out=DTensor.from_local(local, mesh, [Partial()]))
    with pytest.raises(ValueError, match=r"local shard of shape \(3,\)"):
        law.sample(out=DTensor.from_local(local, mesh, [Shard(0)], shape=(8,), stride=(1,)))
    with pytest.raises(ValueError, match=r"\(3,\), got \(6,\)"):
        law.sample(3, out=sharded)
    with pytest.raises(TypeError, match="takes no DTensor"):
        law.sample_at(range(6), out=sharded)
    with pytest.raises(TypeError, match="same on every rank"):
        NormalDistribution().sample(out=sharded)
    assert (law.rng.position, local.tolist()) == (0, [0, 0, 0])


if __name__ == "__main__":
    store, limit = distributed.FileStore(sys.argv[2], 2), datetime.timedelta(seconds=120)
    distributed.init_process_group("gloo", store=store, rank=int(sys.argv[1]), world_size=2, timeout=limit)
    line, strided = DeviceMesh("cpu", [0, 1]), _StridedShard(0, split_factor=2)
    for placement in Shard(0), Shard(1), Replicate(), strided:
        check_shards(line, [placement])
    for grid in DeviceMesh("cpu", [[0], [1]]), DeviceMesh("cpu", [[0, 1]]):
        for pair in (Shard(0), Shard(1)), (Shard(0), Shard(0)), (Replicate(), Shard(1)), (strided, Shard(0)):
            check_shards(grid, pair)
    check_shards(DeviceMesh("cpu", [1]), [Shard(0)])
    check_a_parameter(line)
    check_refusals(line)
    distributed.destroy_process_group()
    print("equal")
