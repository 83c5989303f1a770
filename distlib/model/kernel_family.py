"""The base classes of the families whose functions and sampler are C++ kernels."""

from __future__ import annotations

import functools
from collections.abc import Callable
from sys import modules
from typing import TYPE_CHECKING, Any, ClassVar, Self

import numpy as np
from numpy import empty
from numpy.typing import ArrayLike

from distlib._native import Kernel
from distlib.core.arrays import GREATEST_COUNT, Array, is_on_gpu, without_repeats
from distlib.core.backend import LOG, PLANES, SIGNED
from distlib.core.cached import cached
from distlib.core.storage import Storage
from distlib.core.tracing import TRACER, untraced
from distlib.cpu.backend import SMALL, threads_for
from distlib.cpu.instruction_sets import KERNELS
from distlib.dispatch.devices import backend_for, default_device, device_of
from distlib.dispatch.domains import FINITE, POSITIVE
from distlib.dispatch.extents import extents_of
from distlib.dispatch.intake import as_operand
from distlib.dispatch.kernels import evaluate, in_doubles
from distlib.flat.arrays import patched, where
from distlib.flat.chunks import Place, elementwise
from distlib.flat.law import Ends
from distlib.flat.losses import Losses, Summed
from distlib.flat.scaled import Scaled, Tail
from distlib.flat.wide import Point
from distlib.model import family_losses
from distlib.model.continuous import ContinuousDistribution
from distlib.model.discrete import DiscreteDistribution
from distlib.model.distribution import Distribution
from distlib.model.dtypes import CountRule, DtypeRule, FloatRule
from distlib.model.primitives import Form
from distlib.model.support import HALF_LINE, REAL_LINE, Support
from distlib.model.univariate import UnivariateDistribution
from distlib.parameters.declaration import Parameter, family, parameter
from distlib.random.context import DrawContext
from distlib.random.generator import Generator

if TYPE_CHECKING:
    from distlib.model.estimation import Estimate
    from distlib.model.points import Points

LEAST_LEVEL = 1e-300
"""The least tail that a quantile kernel is given."""
_KERNEL_KINDS = ("Density", "Tail", "Interval", "Quantile", "Slope")
_LAWS_BY_NUMBER: dict[int, str] = {}


class KernelFamily(UnivariateDistribution):
    """A family that names a C++ struct, as ``law="Name"`` among its bases.

    That is also its name in PyTorch and JAX, unless it gives another as ``name=``.

    Its summaries are static methods named like the properties, such as ``_mean(xp, *parameters)``. They take
    NumPy or CuPy, and the parameters as its float64 values. Either of the variance and the standard
    deviation gives the other. ``_divergence(xp, *parameters, *others)`` is the KL divergence within the
    family. What a family leaves out is integrated numerically. ``_estimate(data)`` starts a fit, as
    estimation.py describes, and family_losses.py has the closed forms of losses and scores.

    ``_hazard(log_sf, x, *parameters)``, if it takes few steps, gives the frameworks a tail's slopes sooner.

    A family that is closed under addition has ``_plus(other)`` for another law of its own, ``_copies(n)`` for
    the sum of n, and perhaps ``_scaled_by(factor)``. A special case of such a family gives `_equivalents`.
    A family of counts may have ``_thinned(p)``, the law of the events that are each kept with chance p.
    If its counts are a Poisson number of clusters, ``_clusters()`` gives their rate and the law of their
    sizes, or None if each is one event. All these rules take and give flat laws whose locations are zero,
    with NaN for a parameter where the rule fails.
    """

    _law: ClassVar[str]
    _short_name: ClassVar[str]
    _kernels: ClassVar[dict[str, Kernel]]
    _sampler: ClassVar[Kernel]
    # The sampler, the default dtype, and whether it needs a check: one look-up for a small call.
    _usual_call: ClassVar[tuple[Kernel, np.dtype[Any], bool]]
    _family_support: ClassVar[Support]

    # The summaries whose formulas give NaN for parameters that they do not cover.
    _partial: ClassVar[tuple[str, ...]] = ()
    # For a family that is closed under 1 - X, the parameters of that law.
    _mirror: ClassVar[tuple[str, ...]] = ()
    # The family of which this is the same law by other parameters, and whose stream it draws from.
    _form_of: ClassVar[type[KernelFamily] | None] = None
    # The name of the same law in PyTorch and NumPyro, and this one's parameters from one of those.
    _twin: ClassVar[tuple[str, Callable[[Any], tuple[Any, ...]]] | None] = None
    # Whether the mean is a parameter, so that a point's distance from it has no rounding error.
    _has_exact_mean: ClassVar[bool] = False
    # Whether each of its `_clusters` is a single event.
    _has_unit_clusters: ClassVar[bool] = False
    _carried = ()
    _is_host_only = False
    _is_approximate = False

    def __init_subclass__(cls, law: str | None = None, name: str | None = None) -> None:
        super().__init_subclass__()
        if not law:
            return
        cls._law, cls._short_name, cls._sampler = law, name or law, KERNELS[law]
        cls._kernels = {x: KERNELS[f"{x}Kernel<{law}>"] for x in _KERNEL_KINDS}
        if losses := KERNELS.get(f"LossKernel<{law}>"):
            cls._kernels["Loss"] = losses
        if cls._names:
            cls._declared()
        storage = cls._dtypes.default
        cls._usual_call = cls._sampler, storage.dtype, cls._dtypes.needs_check(storage)
        if (owner := _LAWS_BY_NUMBER.setdefault(cls._sampler.family, law)) != (cls._form_of or cls)._law:
            raise TypeError(f"{law} and {owner} share the family number {cls._sampler.family}")

    @classmethod
    def _declared(cls) -> None:
        if hasattr(cls, "_sampler") and (declared := ", ".join(cls._names)) != cls._sampler.parameters:
            raise TypeError(
                f"{cls.__name__} declares ({declared}), but {cls._law} has ({cls._sampler.parameters})"
            )

    if not TYPE_CHECKING:
        # The usual call skips the general one's layers, which would be most of a small one's time.
        @functools.wraps(Distribution.sample, ("__doc__", "__annotations__"), ())
        def sample(self, shape: Any = None, *, dtype: Any = None, out: Any = None, **others: Any) -> Array:  # noqa: D102
            rng = self.rng
            if out is None and dtype is None and type(rng) is Generator and self._is_on_host and not others:
                device = rng._device
                if TRACER not in modules and (
                    device == "cpu" or (device == "auto" and default_device() == "cpu")
                ):
                    sampler, dtype, needs_check = self._usual_call
                    if needs_check:
                        self._storage(None)
                    array = empty(self._batch_shape if shape is None else self._sample_shape(shape), dtype)
                    threads = 1 if array.size <= SMALL else threads_for(array.size, rng._threads)
                    sampler.run(rng._positions, array, self._operands, threads)
                    return array
            return super().sample(shape, dtype=dtype, out=out, **others)

    @staticmethod
    def _curvature(*arguments: Any, **_: Any) -> dict[tuple[int, int], Array]:
        """Return second derivatives of ``"log_prob"``, ``"log_cdf"`` or ``"log_sf"``, by pairs of places.

        It takes ``xp``, that name, the point, whose place is 0, and the parameters. Differences give the
        others, and any that is NaN here. They are slower, and lose one that fades far below its slope.
        A fit runs it as a program, so it must be traceable.
        """
        return {}

    @staticmethod
    def _estimate(data: Points) -> Estimate:
        raise NotImplementedError

    def _fill(self, out: Array, storage: Storage, context: DrawContext) -> None:
        operands = self._operands_on(context.device)
        if not self.validate and not is_on_gpu(out):
            operands = tuple(_apart_from(out, x) for x in operands)
        backend_for(context.device, context.threads).sample(
            self._sampler, out, storage, operands, context.place
        )

    def _at(self, kind: str, variant: int, x: ArrayLike) -> Array:
        if type(x) is int and -GREATEST_COUNT <= x <= GREATEST_COUNT:
            x = float(x)
        if type(x) is float and self._is_on_host and not self._batch_shape and TRACER not in modules:
            if kind != "Density":
                self._check_tails()
            value: Any = np.float64(self._kernels[kind].run_on_scalars(variant, (x, *self._operands)))
            return value
        return super()._at(kind, variant, x)

    def _evaluate(
        self, kind: str, variant: int, arguments: tuple[Array, ...], names: tuple[str, ...]
    ) -> Array:
        if kind != "Density":
            self._check_tails()
        if kind == "Quantile" and variant & LOG:
            return super()._evaluate(kind, variant, arguments, names)
        return self._run(kind, variant, arguments, names)

    @untraced
    def _derivatives(self, of: str, x: ArrayLike) -> tuple[Array, ...]:
        """Return the derivatives of a function in x, and then in each parameter of `_names`.

        Parameters
        ----------
        of : {"log_density", "cdf", "log_cdf", "log_sf", "draw"}
            For a draw, x is the drawn value or a quantile, and the first derivative is in its level.
        x : array_like
            It broadcasts against the parameters.

        Notes
        -----
        Whole numbers have the derivative 0, and so does a logarithm of zero. At an end of the support, x is
        fixed and the derivative is taken from inside. At a kink it is the mean of the two sides.
        """
        from distlib.model import slopes

        if of not in slopes.KINDS:
            raise ValueError(f"of must be one of {slopes.KINDS}, got {of!r}")
        x = as_operand(x, "x")
        if of == "log_density":
            return tuple(self._run("Slope", LOG | PLANES, (x,), ("x",)))
        if of == "draw":
            return slopes.of_draw(self, x)
        self._check_tails()
        return tuple(
            elementwise(functools.partial(slopes.of_tail, of), self, planes=1 + len(self._names), x=x)
        )

    def _density(self, x: Array) -> Scaled:
        return Scaled(*self._run_flat("Density", PLANES, x))

    def _periodic_density(self, x: Array) -> Scaled:
        return Scaled(1.0, self._run_flat("Density", LOG, x)) if self._period else self._density(x)

    def _tail(self, x: Array) -> Tail:
        return Tail(*self._run_flat("Tail", PLANES, x))

    def _side(self, x: Array, upper: Array) -> Scaled:
        return self._tail(x).side(upper)

    def _interval(self, x0: Array, x1: Array) -> Scaled:
        return Scaled(*self._run_flat("Interval", PLANES, x0, x1))

    def _quantile(self, level: Tail) -> Array:
        # The kernel takes a level as a double. For a smaller one, it gives the solver a start.
        signed = level.signed_value()
        if type(signed) is np.ndarray and abs(signed).min(initial=1.0) >= LEAST_LEVEL:
            return self._run_flat("Quantile", SIGNED, signed)
        x = self._run_flat("Quantile", SIGNED, np.copysign(np.maximum(abs(signed), LEAST_LEVEL), signed))
        return patched(x, (abs(signed) < LEAST_LEVEL) & (x == x), KernelFamily._solved, self, level, x)

    def _support_intervals(self) -> list[Ends]:
        return [self._known_support]

    def _corners(self) -> list[Array]:
        return [*self._known_support, *(getattr(self, name) for name in self._search.kinks)]

    @cached
    def _known_support(self) -> Ends:
        return self._run_flat("Quantile", 0, 0.0), self._run_flat("Quantile", 0, 1.0)

    def _draw(self, place: Place) -> Array:
        return place.drawn(self._sampler, *self._operands)

    def _equivalents(self) -> list[KernelFamily]:
        """Return this law in each family that is closed under addition, the narrowest first."""
        return [self] if hasattr(self, "_plus") else []

    def _closed_forms(self) -> list[Form]:
        if not (laws := self._equivalents()):
            return []
        shift = Point(getattr(self, self._locations[0]) if self._locations else 0.0)
        return [(law._with(**dict.fromkeys(law._locations, 0 * shift.hi)), shift) for law in laws]

    def _with(self, **parameters: Array) -> Self:
        """Return an unchecked law of this family, which differs in these parameters."""
        return self._with_parameters(parameters | {"validate": False})

    @cached
    def _has_losses(self) -> bool:
        return "Loss" in self._kernels or hasattr(self, "_stein_factors")

    def _losses(self, x: Array) -> Losses:
        return family_losses.at(self, x)

    def _closed_limited_mean(self, limit: Array) -> Array:
        is_direct = "Loss" in self._kernels
        return family_losses.limited_mean(self, limit) if is_direct else super()._closed_limited_mean(limit)

    def _closed_crps(self, y: Array) -> Array:
        return family_losses.crps(self, y) if "Loss" in self._kernels else super()._closed_crps(y)

    def _closed_shortfall(self, level: Array) -> Array:
        is_direct = hasattr(self, "_expected_shortfall")
        return (
            family_losses.expected_shortfall(self, level) if is_direct else super()._closed_shortfall(level)
        )

    def _pair_means(self) -> tuple[Summed, Array]:
        return family_losses.pair_means(self)[1:]

    def _run_flat(self, kind: str, variant: int, *arguments: Array) -> Array:
        operands = tuple(as_operand(x, "x") for x in arguments) + self._operands
        return evaluate(self._kernels[kind], variant, operands, ("x",) * len(arguments) + self._names)

    def _has_the_extras_of(self, other: Any) -> bool:
        """Whatever else a subclass holds, the kernels make it the same law."""
        return True

    def _run(self, kind: str, variant: int, arguments: tuple[Array, ...], names: tuple[str, ...]) -> Array:
        operands = arguments + self._operands_on(device_of(arguments + self._operands))
        return evaluate(self._kernels[kind], variant, operands, names + self._names, self._threads)

    @untraced
    def _end(self, side: int) -> Array:
        return self._run("Quantile", 0, (float(side),), ("q",))

    @property
    def is_support_connected(self) -> bool:
        """Whether the support has every number between its ends, or for a discrete law every integer."""
        return True

    def _is_finite_end(self, side: int) -> Array:
        is_finite = self._family_support.is_finite(side, self._domains)
        return super()._is_finite_end(side) if is_finite is None else is_finite

    @untraced
    def _summary(self, name: str) -> Array:
        if formula := self._formula_of(name):
            return self._completed(name, self._by_formula(formula))
        return super()._summary(name)

    @classmethod
    def _formula_of(cls: Any, name: str) -> Callable[..., Array] | None:
        if name == "variance" and not hasattr(cls, "_variance"):
            return lambda *arguments: cls._standard_deviation(*arguments) ** 2
        if name == "standard_deviation" and not hasattr(cls, "_standard_deviation"):
            return lambda xp, *parameters: xp.sqrt(cls._variance(xp, *parameters))
        return getattr(cls, f"_{name}", None)

    def _divergence_from(self, other: UnivariateDistribution) -> Array:
        formula = getattr(type(self), "_divergence", None)
        if formula is None or not isinstance(other, KernelFamily) or other._law != self._law:
            return super()._divergence_from(other)

        def by_formula(own: KernelFamily, other: KernelFamily) -> Array:
            ends = own._support()[0], other._support()[0]
            with in_doubles(*own._operands, *other._operands) as (xp, parameters):
                return where(np.isnan(ends[0]) | np.isnan(ends[1]), np.nan, formula(xp, *parameters))

        return self._completed("divergence", elementwise(by_formula, self, other=other), other=other)

    def _completed(self, name: str, value: Array, **others: Any) -> Array:
        """Integrate for the elements that a `_partial` formula has left as NaN."""
        if name not in self._partial:
            return value
        from distlib.model.summaries import completed

        return completed(self, name, value, **others)

    def _by_formula(self, formula: Callable[..., Array]) -> Array:
        with self._in_doubles() as (xp, parameters):
            value = xp.broadcast_to(xp.asarray(formula(xp, *parameters), dtype=np.float64), self.batch_shape)
            if not self.validate:
                value = xp.where(xp.isnan(self.support_lower_bound), xp.nan, value)
            return value.copy()[()]

    def _passes_on_gpu(self, given: dict[str, Array]) -> bool:
        """Return whether the parameters are sure to be valid, with one wait for the GPU, after its copies."""
        # A count is judged before its conversion to int64.
        judged = (
            given[name] if domain.whole and name in given else operand
            for (name, domain), operand in zip(self._domains.items(), self._operands, strict=True)
        )
        with in_doubles(*judged) as (xp, values):
            constraints = [holds.all() for holds, _, _ in self._constraints(*values)]
            for (name, domain), x in zip(self._domains.items(), values, strict=True):
                if domain.whole and name in given and given[name].dtype.kind not in "biu":
                    constraints.append((xp.floor(x) == x).all())
            extents = extents_of([*constraints, *values, *self._dtypes.sizes(self, xp, values)])
        verdicts, extents = extents[: len(constraints)], extents[len(constraints) :]
        passes = all(verdict.least for verdict in verdicts) and all(
            domain.low <= extent.least and extent.greatest <= domain.high
            for domain, extent in zip(self._domains.values(), extents, strict=False)
        )
        if passes:
            parameters, sizes = extents[: len(values)], extents[len(values) :]
            self._holding_dtypes.update(self._dtypes.sure_to_hold(self, parameters, sizes))
        return passes


class ContinuousFamily(KernelFamily, ContinuousDistribution):
    """A kernel-backed family with a density."""

    _dtypes: ClassVar[DtypeRule] = FloatRule()
    _family_support: ClassVar[Support] = HALF_LINE


class DiscreteFamily(KernelFamily, DiscreteDistribution):
    """A kernel-backed family on the integers."""

    _dtypes: ClassVar[DtypeRule] = CountRule()


@family
class LocationScaleFamily(ContinuousFamily):
    """A family whose only parameters are a location and a scale. A subclass needs no decorator."""

    location: Parameter = parameter(FINITE, 0)
    scale: Parameter = parameter(POSITIVE, 1)

    _family_support = REAL_LINE
    _locations = ("location",)
    _dtypes = FloatRule(scales=("scale",))


def _apart_from(out: Array, operand: Array) -> Array:
    """Return the operand, copied if writing to a host array could change it before it is read."""
    shared = type(operand) is np.ndarray and np.may_share_memory(out, operand)
    return without_repeats(operand).copy() if shared else operand
