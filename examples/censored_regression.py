"""A censored gamma regression, by gradient descent: ``python examples/censored_regression.py [patients]``."""

import math

import torch
from harness import size

from distlib.torch import Exponential, Gamma, Normal

PATIENTS, SHAPE = size(20_000), 2.5
COEFFICIENTS = torch.tensor([1.0, 0.5, -0.8])


def survival(features: torch.Tensor, coefficients: torch.Tensor, shape: torch.Tensor | float) -> Gamma:
    """Return each patient's law, whose mean is log-linear in the features."""
    return Gamma(shape, torch.exp(features @ coefficients) / shape)


torch.manual_seed(0)
features = torch.cat([torch.ones(PATIENTS, 1), Normal().sample((PATIENTS, 2))], dim=1)
death, departure = survival(features, COEFFICIENTS, SHAPE).sample(), Exponential(5).sample((PATIENTS,))
time, died = torch.minimum(death, departure), death <= departure
print(f"{1 - died.float().mean():.0%} of {PATIENTS} patients are censored")

coefficients, log_shape = torch.zeros(3, requires_grad=True), torch.zeros((), requires_grad=True)
optimiser = torch.optim.Adam([coefficients, log_shape], lr=0.05)
for _ in range(200):
    law = survival(features, coefficients, log_shape.exp())
    # Of a patient who left, all that is known is that death came later. That tail depends on the shape too.
    loss = -torch.where(died, law.log_prob(time), law.log_sf(time)).mean()
    optimiser.zero_grad()
    loss.backward()
    optimiser.step()

found, true = [*coefficients.tolist(), log_shape.item()], [*COEFFICIENTS.tolist(), math.log(SHAPE)]
for name, estimate, value in zip(("intercept", "first", "second", "log shape"), found, true, strict=True):
    print(f"{name:>9}: {estimate:6.3f}, true {value:6.3f}")
    # No standard error is above 2 / sqrt(PATIENTS).
    assert abs(estimate - value) < 8 / math.sqrt(PATIENTS)
print("the coefficients are recovered")
