"""What the laws that are made of others share."""

from typing import Any, ClassVar

from distlib.core.tracing import untraced
from distlib.model.univariate import UnivariateDistribution
from distlib.parameters.declaration import family, part
from distlib.parameters.parametrized import shortly
from distlib.parameters.tree import has_lazy_leaves


class Composite(UnivariateDistribution):
    """A law with parts."""

    _carried: ClassVar[tuple[str, ...]] = ()

    @untraced
    def __attrs_post_init__(self, may_be_traced: bool = True) -> None:
        super().__attrs_post_init__(False)
        if self.validate and not has_lazy_leaves(self):
            self._check_whole()

    def _check_whole(self) -> None:
        """Raise ValueError if the parameters, each of which is valid, do not suit the parts."""

    def _check_tails(self) -> None:
        for _, law in self._parts():
            law._check_tails()

    def _evaluate(self, kind: str, variant: int, arguments: tuple[Any, ...], names: tuple[str, ...]) -> Any:
        if kind != "Density":
            self._check_tails()
        return super()._evaluate(kind, variant, arguments, names)


@family
class Derived(Composite):
    """What one of a law's methods gives. It shares that law's generator."""

    base: UnivariateDistribution = part()

    _method: ClassVar[str]

    def __repr__(self) -> str:
        listed = ", ".join(f"{name}={shortly(value)}" for name, value in self._parameters().items())
        return f"{self.base!r}.{self._method}({listed})"
