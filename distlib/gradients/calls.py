"""One use of a member, as a pure function of arrays, which a framework can trace, map and differentiate."""

import functools
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from distlib import distributions
from distlib.core.arrays import Array, Shape, broadcast_named, without_repeats
from distlib.core.storage import FLOAT64, STORAGES, Storage, storage_of
from distlib.dispatch.devices import backend_for, device_of
from distlib.dispatch.domains import PROBABILITY
from distlib.dispatch.intake import as_operand
from distlib.dispatch.kernels import in_doubles
from distlib.flat.arrays import where
from distlib.gradients.family import FUNCTIONS, QUANTILES, Family
from distlib.gradients.rounding import hold_within, off_edges, onto_end
from distlib.gradients.univariate import UnivariateFamily
from distlib.gradients.vectors import VECTOR_FAMILIES
from distlib.model.distribution import Distribution
from distlib.model.kernel_family import KernelFamily
from distlib.model.slopes import of_draw
from distlib.random import Generator
from distlib.random.context import DrawContext

KERNEL_FAMILIES = {
    cls._short_name: UnivariateFamily(cls)
    for cls in map(functools.partial(getattr, distributions), distributions.__all__)
    if issubclass(cls, KernelFamily)
}
FAMILIES: dict[str, Family[Any]] = {**KERNEL_FAMILIES, **VECTOR_FAMILIES}


class Call(NamedTuple):
    """A member of a family. Its inputs are the argument, if it has one, and then each law's parameters.

    The argument of ``"sample"`` is a key: three words along the last axis, and then any words of a position.
    Before that it has an axis of length one for each of `shape`, and before those any axes of its own.

    Attributes
    ----------
    families
        Keys of `FAMILIES`, between commas. A divergence has two.
    member
        Its name. ``"check"`` only checks the parameters, and ``"check_level"`` a quantile's argument.
    shape
        That of a sample, without the event's.
    threads
        The most CPU threads, or 0 for distlib's default.
    checks_draws
        Whether to refuse invalid parameters in ``"sample"``, for a caller whose counts cannot be NaN.
    """

    families: str
    member: str
    shape: Shape = ()
    threads: int = 0
    checks_draws: bool = False

    @property
    def ranks(self) -> tuple[int, ...]:
        """How many of each input's last axes are not the batch's."""
        of_parameters = tuple(rank for family in self._families for rank in family.ranks)
        if self.member == "sample":
            return 1, *of_parameters
        return (self._families[0].event_rank,) * self._has_argument + of_parameters

    def result_shape(self, shapes: Sequence[Any], broadcast: Any = np.broadcast_shapes) -> Any:
        """Return the result's shape from the inputs', whose lengths may be a framework's symbols."""
        batches = (shape[: len(shape) - rank] for shape, rank in zip(shapes, self.ranks, strict=True))
        is_vector = self.member == "sample" and self._families[0].event_rank
        return (*broadcast(self.shape, *batches), *(shapes[-1][-1:] if is_vector else ()))

    def slope_shapes(self, result: Any, shapes: Sequence[Any], wanted: Sequence[int]) -> list[Any]:
        """Return the shapes of the slopes in these inputs: the result's, and then each one's own axes."""
        ranks = self.ranks
        return [(*result, *shapes[i][len(shapes[i]) - ranks[i] :]) for i in wanted]

    def check_shapes(self, shapes: Sequence[Shape]) -> None:
        """Raise an error that names the inputs unless they broadcast."""
        names = ["the argument"] * self._has_argument + [x for family in self._families for x in family.names]
        ranked = zip(names, shapes, self.ranks, strict=True)
        broadcast_named([(name, tuple(shape[: len(shape) - rank])) for name, shape, rank in ranked])

    def value(self, inputs: Sequence[Any]) -> Array:
        """Return float64 values that broadcast to the result, for any member but ``"sample"``."""
        x, laws = self._laws(inputs)
        if self.member == "check_level":
            PROBABILITY.argument("q", x)
        if self.member.startswith("check"):
            return 0.0
        return self._families[0].value(self.member, laws[0], laws[1] if laws[1:] else x)

    def fill(self, inputs: Sequence[Any], out: Array, storage: Storage) -> None:
        """Write the draws of ``"sample"``."""
        key, (law,) = self._laws(inputs)
        self._fill(key, law, out, storage)
        # An integer's stand-in for NaN is the least of them.
        if self.checks_draws and (np.isnan(out) if storage.greatest else out < 0).any():
            law._with_parameters({"validate": True})

    def keeps_draws(self, itemsize: int) -> bool:
        """Return whether this is a sample whose slopes are those of ``"drawn"``, with it as the argument.

        Otherwise it has lost digits to its type or its location, and its slopes need it drawn again.
        """
        return self.member == "sample" and itemsize >= 4 and not self._families[0].location

    def slopes(self, inputs: Sequence[Any], wanted: Sequence[int], dtype: str) -> list[Array]:
        """Return a result's slopes in these inputs, as float64 values that broadcast to `slope_shapes`."""
        family, (x, laws) = self._families[0], self._laws(inputs)
        slopes: Sequence[Array] | dict[int, Array]
        if self.member == "sample":
            law, storage = family.centred(laws[0]), FLOAT64 if dtype == "float64" else STORAGES["float32"]
            shape = self.result_shape([tuple(each.shape) for each in inputs])
            draws = backend_for(device_of(law._operands) or "cpu").empty(shape, storage)
            self._fill(x, law, draws, storage)
            slopes = 0.0, *of_draw(law, draws, in_level=False)
        elif self.member == "drawn":
            slopes = 0.0, *of_draw(laws[0], x, in_level=False)
        elif self.member in QUANTILES:
            slopes = family.slopes_of_quantile(family.centred(laws[0]), x, self.member == "isf")
        elif self._has_argument:
            slopes = family.slopes_at_point(self.member, laws[0], x)
        else:
            slopes = family.slopes_of_summary(self.member, laws, wanted)
        return [slopes[i] for i in wanted]

    def finite_slopes(self, inputs: Sequence[Any], wanted: Sequence[int], dtype: str) -> list[Array]:
        """Return `slopes`, but finite where they are infinite only through rounding to this dtype.

        A framework would multiply those by the slope of what was rounded, which is zero, and get NaN.
        """
        slopes = self.slopes(inputs, wanted, dtype)
        storage = FLOAT64 if dtype == "float64" else STORAGES["float32"]
        if self.member in ("sample", "drawn"):
            with in_doubles(*slopes) as (_, slopes):
                return [x.clip(-storage.greatest, storage.greatest) for x in slopes]
        edges = [own for family in self._families for own in family.edges]
        if self._has_argument or not any(edges):
            return slopes
        with in_doubles(*slopes) as (_, steep):
            if not any(np.isinf(x).any() for x in steep):
                return slopes
            # A softmax, a sigmoid or an exponential gives a 0 or a 1, at which p log p is infinitely steep.
            inside = [
                off_edges(as_operand(x, "x"), storage, 1 in own) if own else x
                for x, own in zip(inputs, edges, strict=True)
            ]
            pairs = zip(steep, self.slopes(inside, wanted, dtype), strict=True)
            return [where(np.isinf(x), near, x) for x, near in pairs]

    @property
    def _families(self) -> list[Family[Any]]:
        return [FAMILIES[name] for name in self.families.split(",")]

    @property
    def _has_argument(self) -> bool:
        return self.member in (*FUNCTIONS, *QUANTILES, "sample", "drawn", "check_level", "velocity")

    def _laws(self, inputs: Sequence[Any]) -> tuple[Array, list[Any]]:
        """Return the argument, or None, and the laws."""
        operands = (_compact(x, rank) for x, rank in zip(inputs, self.ranks, strict=True))
        x, rng = next(operands) if self._has_argument else None, _with_threads(self.threads)
        laws = [f.law(rng, [next(operands) for _ in f.names], self.member == "check") for f in self._families]
        if self.member in FUNCTIONS:
            # The 0.7 that was a float32 parameter is not quite the 0.7 that is a point.
            for side, name in self._families[0].named_ends:
                place = self._families[0].names.index(name)
                if getattr(end := inputs[1 + place], "itemsize", 8) < getattr(inputs[0], "itemsize", 8):
                    x = onto_end(x, laws[0]._operands[place], side, storage_of(end.dtype))
        return x, laws

    def _fill(self, key: Array, law: Distribution, out: Array, storage: Storage) -> None:
        self._draw(key, law, out, storage)
        family = self._families[0]
        if out.size and storage.greatest and (ends := family.ends(law)):
            hold_within(out, storage, *ends, is_open=not family.is_discrete)

    def _draw(self, key: Array, law: Distribution, out: Array, storage: Storage) -> None:
        device, own_axes = device_of((out,)) or "cpu", key.ndim - 1 - len(self.shape)

        def draw(words: Array, law: Distribution, out: Array) -> None:
            listed = words.reshape(-1).tolist()
            placement = tuple(listed[:3]), sum(word << 32 * i for i, word in enumerate(listed[3:])), None
            law._fill(out, storage, DrawContext(device, self.threads or None, lambda _: placement))

        if not own_axes:
            return draw(key, law, out)
        # A mapped call: each of its elements has the stream to itself.
        family, mapped = self._families[0], out.shape[:own_axes]
        operands = [key, *(getattr(law, name) for name in family.names)]
        for index in np.ndindex(mapped):
            words, *parameters = (
                _picked(x, index, rank) for x, rank in zip(operands, self.ranks, strict=True)
            )
            draw(words, family.law(None, parameters, False), out[(*index, ...)])


def _picked(operand: Array, index: Shape, rank: int) -> Array:
    """Index the first axes of an operand that has them all, if only of length one, or no batch axes."""
    if getattr(operand, "ndim", 0) == rank:
        return operand
    return operand[(*(min(i, length - 1) for i, length in zip(index, operand.shape, strict=False)), ...)]


def _compact(given: Any, rank: int) -> Array:
    """Return an operand without the batch's broadcasting, so that nothing is computed twice."""
    # Widening would hide how far from one the sum of a row may be.
    if rank and "bfloat16" in str(given.dtype):
        return given
    operand = as_operand(given, "x")
    if type(operand) is float or not operand.size:
        return operand
    if rank:
        return operand[tuple(slice(None) if stride else slice(1) for stride in operand.strides[:-rank])]
    return without_repeats(operand)


@functools.cache
def _with_threads(threads: int) -> Generator:
    """Return a generator that is never drawn from. A law takes its number of threads from one."""
    return Generator(0, threads=threads or None)
