"""Draw every family and a fit, and list the families in the manual: ``python -m tools.gallery``."""

import doctest
import inspect
import math

import matplotlib.pyplot as plt
import numpy as np

from distlib.distributions import WeibullDistribution
from distlib.random import Generator
from tests.helpers.families import FAMILIES
from tools import docs

if __name__ == "__main__":
    families = sorted(FAMILIES, key=lambda family: (not family.is_discrete, family.name))
    height = math.ceil(len(families) / 4)
    figure, axes = plt.subplots(height, 4, figsize=(12, 2 * height), layout="constrained")
    for family, ax in zip(families, axes.flat, strict=False):
        family(rng=Generator(0)).plot(ax=ax, samples=20_000)
        ax.get_legend().remove()
        ax.set(
            xlabel="", ylabel="", title=f"{family.name}({', '.join(f'{x:g}' for x in family.samplers[0])})"
        )
    for ax in axes.flat[len(families) :]:
        ax.remove()
    docs.save(figure, "gallery")
    life = WeibullDistribution(Generator(42, device="cpu"), shape=1.5, scale=800).sample(500)
    fit = WeibullDistribution.fit(np.minimum(life, 1000), right_censored=life > 1000)
    docs.save(fit.plot()[0].figure, "fit")
    # That page's own snippets draw its two figures.
    snippets = doctest.DocTestParser().get_examples((docs.DOCS / "checking.md").read_text())
    exec("".join(snippet.source for snippet in snippets), {})
    for number, name in zip(plt.get_fignums()[-2:], ("groups", "residuals"), strict=True):
        docs.save(plt.figure(number), name)
    rows = [
        [
            f"`{family.cls.__name__}`",
            ", ".join(family.parameter_names),
            inspect.getdoc(family.cls).splitlines()[0],
        ]
        for family in families
    ]
    docs.publish("families.md", "families", docs.table(["class", "parameters", "law"], rows), write=True)
