"""Errors that tell a user of SciPy, NumPy or PyTorch how distlib spells what they asked for."""

from collections.abc import Collection
from typing import NoReturn

MEMBERS = {
    "var": "the property variance",
    "std": "the property standard_deviation",
    "stddev": "the property standard_deviation",
    "support": "support_lower_bound and support_upper_bound",
    "log_prob": "log_density(x)",
    "icdf": "inverse_cumulative_probability(q), or ppf(q)",
}
# Each foreign keyword, and the parameters that it may stand for.
KEYWORDS = {
    "loc": ("mu", "location"),
    "scale": ("sigma",),
    "lam": ("rate",),
    "probs": ("p",),
    "total_count": ("n",),
    "seed": ("rng",),
    "random_state": ("rng",),
    "size": (),
}


class Misspelt:
    """A member that does not exist. ``__getattr__`` could say so too, but would slow every other look-up."""

    def __init__(self, name: str) -> None:
        self._name, self.__doc__ = name, f"Not in distlib: use {MEMBERS[name]}."

    def __get__(self, instance: object, owner: type) -> NoReturn:
        raise AttributeError(f"{owner.__name__} has no attribute {self._name!r}: use {MEMBERS[self._name]}")


def refuse_parameter(family: str, keyword: str, parameters: Collection[str]) -> NoReturn:
    """Raise TypeError for one of `KEYWORDS` in a constructor."""
    meant = [f"write {name}=" for name in KEYWORDS[keyword] if name in (*parameters, "rng")]
    advice = "pass it to sample(shape)" if keyword == "size" else "".join(meant)
    raise TypeError(
        f"{family}() has no argument {keyword!r}{advice and ': '}{advice}. "
        f"It takes {', '.join(('rng', *parameters))}"
    )


def refuse_in_sample(keyword: str) -> NoReturn:
    """Raise TypeError for a keyword that `sample` does not take."""
    advice = {"size": ": write shape=", "sample_shape": ": write shape="}
    advice |= dict.fromkeys(("random_state", "seed", "rng"), ": pass rng= to the constructor")
    raise TypeError(f"sample() has no argument {keyword!r}{advice.get(keyword, '')}")
