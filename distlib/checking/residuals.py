"""Draws a regression's residuals.

An observation's residual is the normal quantile at its level in its own law. One that is discrete or censored
covers a range of levels, and is given one of those at random (Dunn and Smyth 1996). Under the right model the
residuals are then standard normal, whatever the family.
"""

from __future__ import annotations

from typing import Any

import numpy as np

from distlib.checking.nonparametric import masses
from distlib.checking.records import Records
from distlib.checking.styles import DIAGONAL, FAINT, MOST_MARKS, Style, thinned
from distlib.core.arrays import Array
from distlib.distributions.beta import BetaDistribution
from distlib.distributions.normal import NormalDistribution
from distlib.distributions.uniform import UniformDistribution
from distlib.fitting.intervals import normal_reach
from distlib.random.generator import Generator

_MOST_REPEATS, _MOST_GROUPS = 10**5, 20


def plot_residuals(panels: Any, data: Records, values: Array, style: Style, confidence: float | None) -> None:
    """Draw them against the fitted values and the normal quantiles, and then Cox and Snell's residuals."""
    named, weights = data.named(values), np.broadcast_to(data.weights, data.x.shape)[0]
    count = int(max(weights.size, min(weights.sum(), _MOST_REPEATS)))
    rows = np.searchsorted(weights.cumsum(), (np.arange(count) + 0.5) / count * weights.sum())
    first, last = (x[:, 0, rows] for x in data.levels(named))
    # The same fit always gives the same picture.
    u = UniformDistribution(Generator(0, device="cpu")).sample(count)
    below, above = np.logaddexp(first + np.log1p(-u), last + np.log(u)).clip(max=0)
    normal = NormalDistribution()
    residuals = np.where(below < above, normal.ilogcdf(below), normal.ilogsf(above))
    # The median of a count moves in steps, and the mean of an amount may be infinite.
    centre = "mean" if data.model.is_discrete or data.has_atom else "median"
    fitted = np.broadcast_to(getattr(data.model.law(named, validate=False), centre), data.x.shape)[0, rows]
    is_censored, is_shown = (data.x < data.upper)[0, rows], np.isfinite(residuals)
    _against_fitted(
        panels[0], fitted[is_shown], residuals[is_shown], is_censored[is_shown], style, confidence
    )
    panels[0].set(xlabel=f"the fitted {centre}", ylabel="quantile residual")
    _against_normal(panels[1], np.sort(residuals[is_shown]), style, confidence)
    least, greatest = (-np.where(is_censored, x[1], above) for x in (first, last))
    _cox_snell(panels[2], least, greatest, style)
    panels[0].legend(fontsize="small")


def _against_fitted(
    panel: Any, fitted: Array, residuals: Array, is_censored: Array, style: Style, confidence: float | None
) -> None:
    # Of many points, show the outermost and an even selection.
    is_shown = np.arange(fitted.size) % -(-fitted.size // MOST_MARKS) == 0
    is_shown[np.argsort(-abs(residuals))[:20]] = True
    marks = {"marker": "o", "markersize": 3.5, "linestyle": "none", "alpha": 0.55, "markeredgewidth": 0.7}
    for which, own in (
        (~is_censored, {}),
        (is_censored, {"fillstyle": "none", "label": style.named("censored")}),
    ):
        if (at := which & is_shown).any():
            panel.plot(fitted[at], residuals[at], **marks | style.curve | own)
    # The means of groups with like fitted values show a trend that the cloud hides.
    cuts = np.unique(np.quantile(fitted, np.linspace(0, 1, min(fitted.size // 25, _MOST_GROUPS) + 2)[1:-1]))
    groups = np.unique(np.searchsorted(cuts, fitted), return_inverse=True)[1]
    sizes = np.bincount(groups)
    x, y = (np.bincount(groups, a) / sizes for a in (fitted, residuals))
    panel.plot(x, y, "s-", markersize=4, color=style.dark, label=style.named("local mean"))
    if confidence is not None:
        reach = normal_reach(confidence) / np.sqrt(sizes)
        name = style.named(f"{100 * confidence:g}% band")
        panel.fill_between(x, -reach, reach, color=style.color, alpha=FAINT, linewidth=0, label=name)
    panel.axhline(0, **DIAGONAL)
    if not style.number and fitted.min() > 0 and fitted.max() > 5 * np.median(fitted):
        panel.set_xscale("log")


def _against_normal(panel: Any, ordered: Array, style: Style, confidence: float | None) -> None:
    normal, count = NormalDistribution(), ordered.size
    ranks, ordered = thinned(np.arange(1, count + 1), ordered)
    expected = normal.ppf((ranks - 0.5) / count)
    panel.plot(expected, ordered, **style.marks)
    panel.plot(expected, expected, **DIAGONAL)
    if confidence is not None:
        ends = map(normal.ppf, BetaDistribution(None, ranks, count + 1 - ranks).interval(confidence))
        panel.fill_between(expected, *ends, color=style.color, alpha=FAINT, linewidth=0)
    panel.set(xlabel="normal quantile", ylabel="quantile residual")


def _cox_snell(panel: Any, x: Array, upper: Array, style: Style) -> None:
    """Draw the cumulative hazard of the fitted cumulative hazards, in which censored ones stay censored."""
    _, ends, mass = masses(x, np.maximum(x, upper), *np.broadcast_arrays(1.0, -np.inf, np.inf, x)[:3])
    surviving = 1 - np.cumsum(mass)
    is_shown = np.isfinite(ends) & (mass > 1e-9) & (surviving > 1e-9)
    ends, hazards = thinned(np.append(0, ends[is_shown]), -np.log(np.append(1, surviving[is_shown])))
    panel.plot(ends, hazards, drawstyle="steps-post", color=style.color)
    panel.plot(ends, ends, **DIAGONAL)
    panel.set(xlabel="Cox-Snell residual", ylabel="its cumulative hazard")
