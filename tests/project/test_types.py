"""What a type checker makes of a user's program."""

import pytest

PROGRAM = """
import numpy as np
from distlib import special
from distlib.distributions import CauchyDistribution, NormalDistribution, PoissonDistribution

law = NormalDistribution(rng=1, mu=[1, 2], sigma=3)
reveal_type(law.mu + 1.96 * law.sigma)
reveal_type(2 * CauchyDistribution(scale=[1, 2]).scale)
reveal_type((1 + 2 * law).truncate(0).log().expect(np.sqrt))
reveal_type(PoissonDistribution(rate=3).truncate(low=1).pmf(2))
reveal_type(law.cdf(1))
reveal_type(law.ppf([0.5]))
reveal_type(law.mean)
reveal_type(special.log_gamma(3))
reveal_type(law.sample(2))
reveal_type(law.sample(out=np.zeros(2, np.float32)))
"""


@pytest.mark.interop
def test_parameters_and_results_have_types(python, tmp_path):
    report = python("-m", "mypy", "--config-file=", "--strict", "--cache-dir", tmp_path, "-c", PROGRAM)
    revealed = [line for line in report.splitlines() if "Revealed" in line]
    assert len(revealed) == 10
    assert all('is "numpy.ndarray[' in line for line in revealed), report
