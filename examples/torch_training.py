"""bfloat16 weights and replayable dropout in PyTorch: ``python examples/torch_training.py [width]``."""

import numpy as np
import torch
from harness import size, timed
from torch.utils.checkpoint import checkpoint

from distlib.distributions import BinomialDistribution, NormalDistribution
from distlib.random import Generator

WIDTH, KEEP = size(4096), 0.9
SIGMA = WIDTH**-0.5
rng = Generator(0)
weight = torch.nn.Parameter(torch.zeros(WIDTH, WIDTH, dtype=torch.bfloat16))

with torch.no_grad():
    numpy_rng = np.random.default_rng(0)
    timed(
        "NumPy",
        lambda: weight.copy_(torch.from_numpy(SIGMA * numpy_rng.standard_normal(weight.shape, np.float32))),
    )
    timed("PyTorch", weight.normal_, 0, SIGMA)
    timed("distlib", lambda: NormalDistribution(rng, 0, SIGMA).sample(out=weight))
assert abs(weight.double().std().item() / SIGMA - 1) < 5 / WIDTH


def layer(x: torch.Tensor, state: dict) -> torch.Tensor:
    # Checkpointing runs this twice and restores only PyTorch's own generator, so the state is an argument.
    mask = BinomialDistribution(Generator.from_state(state), 1, KEEP).sample(
        out=torch.empty_like(x, dtype=torch.bool)
    )
    return torch.tanh((x * mask / KEEP) @ weight.float())


inputs = NormalDistribution(rng).sample(out=torch.empty(16, WIDTH))
state = rng.state
rng.advance(inputs.numel())

(plain,) = torch.autograd.grad(layer(inputs, state).sum(), weight)
(replayed,) = torch.autograd.grad(checkpoint(layer, inputs, state, use_reentrant=False).sum(), weight)
assert torch.equal(plain, replayed)
print("the gradients with and without checkpointing are identical")
