"""Measure how often confidence intervals cover: ``python -m tools.intervals [--write]``."""

import argparse
import warnings
from concurrent.futures import ProcessPoolExecutor

import numpy as np

from tests.helpers.coverage import CASES, HARD, SLOW, covered
from tools import docs

SIZES, MANY, FEW = (10, 100), 2000, 300


def least_coverage(place: int) -> list[float]:
    """Return that of the profile and of Wald's intervals at each size, in percent."""
    case = CASES[place]
    with warnings.catch_warnings(action="ignore"):
        tallies = [covered(case, size, FEW if case.family.name in SLOW else MANY) for size in SIZES]
    return [100 * min(hits) / fits for profile, wald, fits in tallies for hits in (profile, wald)]


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--write", action="store_true", help="update docs/intervals.md")
    write = parser.parse_args().write
    with ProcessPoolExecutor() as pool:
        found = np.array(list(pool.map(least_coverage, range(len(CASES)))))
    is_shown = np.array([case.family.name in SLOW or case in HARD for case in CASES])
    others = found[~is_shown]
    rows = [[f"{len(others)} other families", MANY, *(f"{x.min():.1f} to {x.max():.1f}" for x in others.T)]]
    rows += [
        [case, FEW if case.family.name in SLOW else MANY, *(f"{x:.1f}" for x in own)]
        for case, own, shown in zip(CASES, found, is_shown, strict=True)
        if shown
    ]
    header = [
        "% covered",
        "samples",
        *(f"{method}, n = {n}" for n in SIZES for method in ("profile", "Wald")),
    ]
    docs.publish("intervals.md", "coverage", docs.table(header, rows[1:] + rows[:1]), write=write)
