"""The laws as Python sees them: outside compiled code, and when Numba is told not to compile."""

import inspect
import numbers
from collections.abc import Mapping, Sequence
from typing import Any, ClassVar

import attrs
import numpy as np

from distlib import distributions
from distlib.model.kernel_family import KernelFamily
from distlib.parameters.declaration import REQUIRED
from distlib.random.generator import Generator


class Law:
    """One law of a family, whose parameters are single numbers. They can be read by their names.

    It works in compiled functions, and can be passed to and returned from them. In Python it gives the same
    results, far more slowly. A bad parameter or argument raises `ValueError` in both.
    """

    _family: ClassVar[type[KernelFamily]]
    __signature__: ClassVar[inspect.Signature]

    def __init__(self, *arguments: float, **keywords: float) -> None:
        given = self._named(arguments, keywords)
        self._law = self._family(**{name: _number(x, name) for name, x in given.items()})
        self._parameters: tuple[float, ...] = self._law._operands

    @classmethod
    def _named(cls, arguments: Sequence[Any], keywords: Mapping[str, Any]) -> Mapping[str, Any]:
        """Return a constructor's arguments by name, or raise TypeError."""
        try:
            given = cls.__signature__.bind(*arguments, **keywords).arguments
            for name, declared in cls.__signature__.parameters.items():
                if declared.default is REQUIRED and name not in given:
                    raise TypeError(f"missing a required argument: {name!r}")
        except TypeError as error:
            raise TypeError(f"{cls.__name__}{cls.__signature__}: {error}") from None
        return given

    @classmethod
    def _of(cls, parameters: tuple[float, ...]) -> "Law":
        """Return the law of the doubles that compiled code holds."""
        named = zip(cls._family._domains.items(), parameters, strict=True)
        return cls(**{name: int(x) if domain.whole and x.is_integer() else x for (name, domain), x in named})

    def sample(self, rng: Generator) -> Any:
        """Return the draw at the generator's next position, and move the generator past it.

        Returns
        -------
        float or int
            A count is an integer.
        """
        return self._law.with_rng(_generator(rng)).sample().item()

    def sample_at(self, rng: Generator, position: int) -> Any:
        """Return the draw that lies `position` places past the generator's own, which does not move."""
        return self._law.with_rng(_generator(rng)).sample_at(_number(position, "position")).item()

    def pdf(self, x: float) -> float:
        """Return the density at `x`; for a discrete law, the mass."""
        return float(self._law.pdf(_number(x, "x")))

    def logpdf(self, x: float) -> float:
        """Return the logarithm of `pdf`, which stays finite where that underflows."""
        return float(self._law.logpdf(_number(x, "x")))

    def cdf(self, x: float) -> float:
        """Return P(X <= x)."""
        return float(self._law.cdf(_number(x, "x")))

    def logcdf(self, x: float) -> float:
        """Return log P(X <= x), accurate where that underflows or is near one."""
        return float(self._law.logcdf(_number(x, "x")))

    def sf(self, x: float) -> float:
        """Return P(X > x), accurate however small it is."""
        return float(self._law.sf(_number(x, "x")))

    def logsf(self, x: float) -> float:
        """Return log P(X > x), accurate where that underflows or is near one."""
        return float(self._law.logsf(_number(x, "x")))

    def ppf(self, q: float) -> float:
        """Return the least x in the support with P(X <= x) >= q."""
        return float(self._law.ppf(_number(q, "q")))

    def isf(self, q: float) -> float:
        """Return the least x in the support with P(X > x) <= q."""
        return float(self._law.isf(_number(q, "q")))

    def __repr__(self) -> str:
        named = (f"{name}={getattr(self, name)!r}" for name in self._family._names)
        return f"{type(self).__name__}({', '.join(named)})"


def _number(value: Any, name: str) -> Any:
    if not isinstance(value, numbers.Real | np.bool_):
        raise TypeError(f"{name} must be one number, got {value!r}: distlib.distributions takes arrays")
    return value


def _generator(rng: Any) -> Generator:
    if not isinstance(rng, Generator):
        raise TypeError(f"rng must be a distlib.random.Generator, got {rng!r}")
    return rng


def _class_of(family: type[KernelFamily]) -> type[Law]:
    declared = [
        inspect.Parameter(
            field.name,
            inspect.Parameter.KEYWORD_ONLY if field.kw_only else inspect.Parameter.POSITIONAL_OR_KEYWORD,
            default=field.default,
        )
        for field in attrs.fields(family)
        if field.name in family._names
    ]
    members = {name: property(lambda law, name=name: getattr(law._law, name)) for name in family._names}  # type: ignore[misc]
    about = {"__module__": "distlib.numba", "__doc__": f"One `{family.__name__}`, for compiled functions."}
    facts = {"_family": family, "__signature__": inspect.Signature(declared)}
    return type(family._short_name, (Law,), members | about | facts)


LAWS = {
    family._short_name: _class_of(family)
    for family in map(vars(distributions).get, distributions.__all__)
    if isinstance(family, type) and issubclass(family, KernelFamily)
}
"""Each family's class, by its short name."""
