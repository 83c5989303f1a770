"""Measure every function's worst error beside SciPy's: ``python -m tools.accuracy [--write]``."""

import math
import multiprocessing
import signal
import sys
import warnings
from collections import Counter, defaultdict
from typing import Any

import mpmath as mp
import numpy as np
from scipy import stats

from tests.helpers.families import BY_NAME
from tests.helpers.oracle.errors import FUNCTIONS, Case, Judge, relative_error, survey
from tools import docs

LAWS = 200
SCIPY_SECONDS = 20


def ask_scipy(name: str, cases: list[tuple], answers: Any) -> None:
    """Answer in a process of its own, since some of SciPy's routines never return on these parameters."""
    family = BY_NAME[name]
    signal.alarm(SCIPY_SECONDS)
    warnings.simplefilter("ignore")
    for index, (function, parameters, argument) in enumerate(cases):
        function = {"variance": "var"}.get(
            function, function.replace("pdf", "pmf") if family.is_discrete else function
        )
        try:
            answers[index] = getattr(family.scipy(*parameters), function)(
                *([] if argument is None else [argument])
            )
        except (ArithmeticError, MemoryError, RuntimeError, TypeError, ValueError):
            answers[index] = math.nan
        answers[-1] = index + 1


def is_affordable_for_scipy(name: str, case: Case) -> bool:
    # SciPy sums over the support for these, and its discrete quantile searches can stall on huge counts.
    limit = {"Zipf": 1e4, "Hypergeometric": 1e4}.get(
        name, 1e9 if case.function in ("ppf", "isf") else math.inf
    )
    return not BY_NAME[name].is_discrete or max(case.parameters) <= limit


def obstacle(name: str, parameters: tuple) -> str | None:
    """Return why SciPy cannot be asked about a law, if it cannot."""
    with warnings.catch_warnings(action="ignore"):
        try:
            frozen = BY_NAME[name].scipy(*parameters)
            converted = np.array([*frozen.args, *frozen.kwds.values()], float)
            if (
                np.sum(~np.isfinite(converted)) > np.isinf(np.array(parameters, float)).sum()
                or frozen.kwds.get("scale") == 0
            ):
                return "overflows"
            return "refused" if np.isnan(frozen.support()).any() else None
        except ArithmeticError:
            return "overflows"
        except (TypeError, ValueError):
            return "refused"


def measure(name: str) -> tuple[int, dict[str, float], dict[str, float], Counter]:
    family, ours, theirs = BY_NAME[name], defaultdict(float), defaultdict(float)
    with mp.workdps(120):
        cases = [case for asked in survey(family, LAWS, 4) for case in asked if case.function in FUNCTIONS]
        for case in cases:
            ours[case.function] = max(ours[case.function], case.error_of(case.ask(family(case.parameters))))
        obstacles = {
            parameters: obstacle(name, parameters) for parameters in {case.parameters for case in cases}
        }
        asked = [
            case for case in cases if not obstacles[case.parameters] and is_affordable_for_scipy(name, case)
        ]
        answers = multiprocessing.Array("d", len(asked) + 1, lock=False)
        process = multiprocessing.Process(
            target=ask_scipy, args=(name, [case[:3] for case in asked], answers)
        )
        process.start()
        process.join()
        for case, answer in zip(asked, answers[: int(answers[-1])], strict=False):
            if theirs[case.function] < 1:
                theirs[case.function] = max(theirs[case.function], case.error_of(answer))
    return len(cases), ours, theirs, Counter(obstacles.values())


def cell(error: float | None, *, exact: bool) -> str:
    if error is None:
        return "n/a"
    if error >= 0.99:
        return "wrong"
    return "exact" if exact or error == 0 else f"{error:.0e}".replace("e-0", "e-")


def plot() -> None:
    import matplotlib.pyplot as plt

    figure, axes = plt.subplots(1, 2, figsize=(9, 3.5), sharey=True)
    family = BY_NAME["Binomial"]
    sizes, counts = np.geomspace(10, 2**53, 150).round(), np.arange(1, 1000, 4.0)
    panels = [
        (
            "log-mass 3 deviations above the mean, p = 0.3",
            "n",
            sizes,
            "logpmf",
            [((n, 0.3), np.floor(0.3 * n + 3 * np.sqrt(0.21 * n))) for n in sizes],
        ),
        ("log P(X > k), n = 1000, p = 0.001", "k", counts, "logsf", [((1000, 0.001), k) for k in counts]),
    ]
    for ax, (title, label, x, function, points) in zip(axes, panels, strict=True):
        judges = [(Judge(family, parameters), mp.mpf(k)) for parameters, k in points]
        exact = [
            mp.log(judge.tails(k)[1] if function == "logsf" else judge.exact.density(k))
            for judge, k in judges
        ]
        for library, make in ("distlib", family), ("SciPy", lambda parameters: stats.binom(*parameters)):
            results = [float(getattr(make(parameters), function)(k)) for parameters, k in points]
            ax.plot(
                x,
                np.clip(list(map(relative_error, results, exact)), 1e-18, 1),
                ".",
                markersize=4,
                label=library,
            )
        ax.set(
            title=f"Binomial {title}", xlabel=label, xscale="log" if label == "n" else "linear", yscale="log"
        )
        ax.title.set_fontsize(9)
        ax.grid(alpha=0.3)
    axes[0].set_ylabel("relative error (1 means wrong or -inf)")
    axes[0].legend()
    docs.save(figure, "accuracy")


def main(*, write: bool) -> None:
    rows, total = [], 0
    for name, family in BY_NAME.items():
        count, ours, theirs, obstacles = measure(name)
        total += count
        cells = (
            " / ".join(
                cell(errors.get(function), exact=family.is_discrete and function in ("ppf", "isf"))
                for errors in (ours, theirs)
            )
            for function in FUNCTIONS
        )
        rows.append([name, *cells, obstacles["refused"], obstacles["overflows"]])
    text = docs.table(["distlib / SciPy", *FUNCTIONS, "SciPy refuses", "conversion overflows"], rows)
    docs.publish("accuracy.md", "errors", f"{text}\n\n{total:,} values in all.", write=write)
    if write:
        with mp.workdps(120):
            plot()


if __name__ == "__main__":
    main(write="--write" in sys.argv)
