"""One use of a member, as a pure function of arrays, which a framework can trace, map and differentiate."""

import functools
import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from distlib.core.arrays import Array, Shape, broadcast_named, without_repeats
from distlib.core.backend import Placement
from distlib.core.storage import FLOAT64, STORAGES, Storage, storage_of
from distlib.core.symbols import Symbol, seldom_any, trace_of
from distlib.dispatch.devices import backend_for, device_of
from distlib.dispatch.domains import PROBABILITY
from distlib.dispatch.intake import as_operand
from distlib.dispatch.kernels import in_doubles
from distlib.flat.arrays import where
from distlib.flat.chunks import UNIFORM
from distlib.gradients.derived import DerivedFamily
from distlib.gradients.families import family_named
from distlib.gradients.family import FUNCTIONS, QUANTILES, Family
from distlib.gradients.rounding import held_within, hold_within, off_edges, onto_end
from distlib.random import Generator
from distlib.random.context import DrawContext

_MOMENTS = "mean", "variance", "standard_deviation"


class Call(NamedTuple):
    """A member of a family. Its inputs are the argument, if it has one, and then each law's parameters.

    The argument of ``"sample"`` is a key. Along its last axis it has three words for each of the family's
    streams, and then any two of a position. Any axes that it has before those of `shape` are mapped: each of
    their elements has the stream to itself.

    The inputs may be symbols, and the key then a tuple of them.

    Attributes
    ----------
    families
        Keys for `family_named`, between commas. A divergence has two.
    member
        Its name. ``"check"`` only checks the parameters, and ``"check_level"`` a quantile's argument.
    shape
        That of a sample, without the event's, or of a batch that is wider than the parameters.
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
    def family(self) -> Family[Any]:
        """The first of them."""
        return _families(self.families)[0]

    @property
    def ranks(self) -> tuple[int, ...]:
        """How many of each input's last axes are not the batch's."""
        return _ranks(self.families, self.member)

    @property
    def result_rank(self) -> int:
        """The same for the result."""
        return self.family.event_rank if self.member in ("sample", *_MOMENTS) else 0

    def batch_shape(self, shapes: Sequence[Any], broadcast: Any = np.broadcast_shapes) -> Any:
        """Return the result's from the inputs' shapes, whose lengths may be a framework's symbols."""
        batches = (shape[: len(shape) - rank] for shape, rank in zip(shapes, self.ranks, strict=True))
        return tuple(broadcast(self.shape, *batches))

    def check_shapes(self, shapes: Sequence[Shape]) -> None:
        """Raise an error that names the inputs unless they broadcast."""
        families = _families(self.families)
        names = ["the argument"] * _has_argument(self.member) + [
            x for family in families for x in family.names
        ]
        ranked = list(zip(names, shapes, self.ranks, strict=True))
        for name, shape, rank in ranked:
            if len(shape) < rank:
                raise ValueError(f"{name} must have at least {rank} axis, got the shape {tuple(shape)}")
        batches = [(name, tuple(shape[: len(shape) - rank])) for name, shape, rank in ranked]
        broadcast_named(batches)
        broadcast_named([*batches, ("the batch", tuple(self.shape))])

    def value(self, inputs: Sequence[Any], has_slopes: bool = False) -> Array:
        """Return float64 values that broadcast to the result, for any member but ``"sample"``."""
        x, laws = self.laws(inputs)
        if self.member == "check_level" and trace_of(x):
            seldom_any((x < 0) | (x > 1))
        elif self.member == "check_level":
            PROBABILITY.argument("q", x)
        if self.member.startswith("check"):
            return 0.0
        value = self.family.value_beside_slopes if has_slopes else self.family.value
        return value(self.member, laws[0], laws[1] if laws[1:] else x)

    def fill(self, inputs: Sequence[Any], out: Array, storage: Storage) -> None:
        """Write the draws of ``"sample"``, for a family that is not derived."""
        key, (law,) = self.laws(inputs)
        self._fill(key, law, out, storage)
        # An integer's stand-in for NaN is the least of them.
        if self.checks_draws and (np.isnan(out) if storage.greatest else out < 0).any():
            self._replace(member="check").value(inputs[1:])

    def draws(self, inputs: Sequence[Any], storage: Storage) -> Array:
        """Return the draws of ``"sample"`` for an element type. On arrays that is float32 or float64."""
        key, (law,) = self.laws(inputs)
        draws = self._draws(key, law, storage, inputs)
        if self.checks_draws and seldom_any(np.isnan(draws)):
            self._check_each_part(inputs[1:])
        return draws

    def slopes(self, inputs: Sequence[Any], wanted: Sequence[int], dtype: str) -> list[Array]:
        """Return a result's slopes in these inputs, as float64 values that broadcast to their shapes."""
        family, (x, laws) = self.family, self.laws(inputs)
        slopes: Sequence[Array] | dict[int, Array]
        if self.member == "sample":
            # A draw has lost digits to a narrow type or to its location, so it is drawn again without those.
            is_wide = dtype == "float64" or isinstance(family, DerivedFamily)
            law, storage = family.centred(laws[0]), FLOAT64 if is_wide else STORAGES["float32"]
            slopes = 0.0, *family.slopes_of_draws(law, self._draws(x, law, storage, inputs))
        elif self.member in QUANTILES:
            slopes = family.slopes_of_quantile(family.centred(laws[0]), x, self.member == "isf")
        elif self.member in FUNCTIONS:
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
        if self.member == "sample":
            return [_at_most(storage.greatest, x) for x in slopes]
        edges = [own for family in _families(self.families) for own in family.edges]
        if _has_argument(self.member) or self.result_rank or not any(edges):
            return slopes
        with in_doubles(*slopes) as (_, steep):
            if not any(seldom_any(np.isinf(x)) for x in steep):
                return slopes
            # A softmax, a sigmoid or an exponential gives a 0 or a 1, at which p log p is infinitely steep.
            inside = [
                off_edges(as_operand(x, "x"), storage, 1 in own) if own else x
                for x, own in zip(inputs, edges, strict=True)
            ]
            pairs = zip(steep, self.slopes(inside, wanted, dtype), strict=True)
            return [where(np.isinf(x), near, x) for x, near in pairs]

    def laws(self, inputs: Sequence[Any]) -> tuple[Array, list[Any]]:
        """Return the argument, or None, and the laws."""
        x, *parameters = [None] * (not _has_argument(self.member)) + self.operands(inputs)
        given, rng, validate = iter(parameters), _with_threads(self.threads), self.member == "check"
        return x, [f.law(rng, [next(given) for _ in f.names], validate) for f in _families(self.families)]

    def operands(self, inputs: Sequence[Any]) -> list[Array]:
        """Return the inputs as a law takes them."""
        operands = [_compact(x, rank) for x, rank in zip(inputs, self.ranks, strict=True)]
        # The 0.7 that was a float32 parameter is not quite the 0.7 that is a point.
        for side, name in self.family.named_ends if self.member in FUNCTIONS else ():
            place = 1 + self.family.names.index(name)
            point_size, end_size = (getattr(inputs[i], "itemsize", 8) for i in (0, place))
            # Nor is a float32 point that was rounded from a float64 end, or censored at it.
            if end_size != point_size:
                storage = storage_of(inputs[place if end_size < point_size else 0].dtype)
                if storage.greatest or end_size < point_size:
                    operands[0] = onto_end(operands[0], operands[place], side, storage)
        return operands

    def _check_each_part(self, parameters: Sequence[Any]) -> None:
        keys = self.families.split(".")
        for count in range(1, len(keys) + 1):
            check = Call(".".join(keys[:count]), "check")
            check.value(parameters[: len(check.ranks)])

    def _draws(self, key: Any, law: Any, storage: Storage, inputs: Sequence[Any]) -> Array:
        family, is_traced = self.family, type(key) is tuple

        def drawn(stream: int, own: Family[Any] | None, law: Any, storage: Storage) -> Array:
            """Return one stream's draws of a law, or for no family its uniform variates."""
            if is_traced:
                words = *key[3 * stream : 3 * stream + 3], *key[-2:]
                if own:
                    return own.traced_draws(law, words, storage)
                return words[0].trace.step(UNIFORM.name, 0.0, 1.0, *words)
            shapes = [tuple(getattr(x, "shape", ())) for x in inputs]
            shape = self.batch_shape(shapes) + shapes[-1][-1:] * self.result_rank
            backend = backend_for(device_of(tuple(self.operands(inputs))) or "cpu", self.threads or None)
            context = self._context(key, stream, out := backend.empty(shape, storage))
            if own:
                law._fill(out, storage, context)
            else:
                backend.sample(UNIFORM, out, storage, (0.0, 1.0), context.place)
            return out

        if isinstance(family, DerivedFamily):
            # The last stream is the family's own, unless a truncation draws by inversion.
            own = [None] * (len(family.streams) - 1) + [
                None if "truncate" in family.methods else family.plain
            ]
            return family.draws(law, [drawn(i, x, law.law, FLOAT64) for i, x in enumerate(own)], storage)
        draws, ends = drawn(0, family, law, storage), family.ends(law)
        if ends and is_traced:
            return held_within(draws, storage, *ends, is_open=not family.is_discrete)
        if ends and draws.size:
            hold_within(draws, storage, *ends, is_open=not family.is_discrete)
        return draws

    def _fill(self, key: Array, law: Any, out: Array, storage: Storage) -> None:
        law._fill(out, storage, self._context(key, 0, out))
        if out.size and storage.greatest and (ends := self.family.ends(law)):
            hold_within(out, storage, *ends, is_open=not self.family.is_discrete)

    def _context(self, key: Array, stream: int, out: Array) -> DrawContext:
        rank, key = out.ndim - self.result_rank, np.asarray(key).astype(np.uint64)
        words, rest = key[..., 3 * stream : 3 * stream + 3], key[..., 3 * len(self.family.streams) :]
        first = np.sum(rest << np.array([0, 32], np.uint64)[: rest.shape[-1]], axis=-1, dtype=np.uint64)
        placement: Placement
        if rank == len(self.shape):
            placement = tuple(words.reshape(-1).tolist()), first.item(), None
        else:
            positions = first + np.arange(math.prod(self.shape), dtype=np.uint64).reshape(self.shape)
            keys, positions = words.astype(np.uint32, "C"), np.asarray(positions)
            keys, positions = (
                keys[(None,) * (rank + 1 - keys.ndim)],
                positions[(None,) * (rank - positions.ndim)],
            )
            placement = keys, positions, (0,) * rank
        return DrawContext(device_of((out,)) or "cpu", self.threads or None, lambda _: placement)


@functools.cache
def _families(keys: str) -> list[Family[Any]]:
    return [family_named(key) for key in keys.split(",")]


def _has_argument(member: str) -> bool:
    return member in (*FUNCTIONS, *QUANTILES, "sample", "check_level")


@functools.cache
def _ranks(keys: str, member: str) -> tuple[int, ...]:
    of_parameters = tuple(rank for family in _families(keys) for rank in family.ranks)
    if member == "sample":
        return 1, *of_parameters
    return (_families(keys)[0].event_rank,) * _has_argument(member) + of_parameters


def _at_most(size: float, slope: Array) -> Array:
    if isinstance(slope, tuple):
        return tuple(_at_most(size, plane) for plane in slope)
    with in_doubles(slope) as (_, (slope,)):
        return slope.clip(-size, size)


def _compact(given: Any, rank: int) -> Array:
    """Return an operand without the batch's broadcasting, so that nothing is computed twice."""
    # Widening would hide how far from one the sum of a row may be.
    if type(given) in (Symbol, tuple) or (rank and "bfloat16" in str(given.dtype)):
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
