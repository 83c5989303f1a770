"""A first look: draws, their exact law, and the speed beside NumPy's."""

import timeit

import numpy as np

from distlib.distributions import BinomialDistribution
from distlib.random import Generator, show_config

rng = Generator(42)
law = BinomialDistribution(rng, n=10, p=0.3)
draws = law.sample((100, 100))
print(f"{law}, {draws.shape} draws\n\n  k  observed     exact")
for k in range(11):
    print(f"{k:3}{float((draws == k).mean()):10.4f}{law.probability(k):10.4f}")

frequencies = [0.01, 0.1, 0.5, 0.9, 0.99]
print(
    f"\nOne draw of n = 200 for each p in {frequencies}:",
    BinomialDistribution(rng, 200, frequencies).sample(),
)

rare = BinomialDistribution(n=1000, p=0.001)
print(f"\nP(X <= 3) = {law.cumulative_probability(3)}")
print(f"P(2 < X <= 5) = {law.probability(2, 5)}")
print(f"the 0.95 quantile = {law.inverse_cumulative_probability(0.95)}")
print(f"log P(X > 499) = {rare.log_survival_probability(499)} for {rare}\n")

show_config()

size, numpy_rng = 10**7, np.random.default_rng(42)
# Reading one element waits for a GPU to finish.
ours = min(timeit.repeat(lambda: int(law.sample(size)[-1]), number=1, repeat=3))
theirs = min(timeit.repeat(lambda: numpy_rng.binomial(10, 0.3, size), number=1, repeat=3))
print(f"\nTen million draws: distlib {ours * 1e3:.1f} ms, NumPy {theirs * 1e3:.1f} ms, {theirs / ours:.1f}x")
