"""The ``xp`` on which a summary's formula gives its slopes. dispatch/formulas.py has the formula's side."""

from collections.abc import Callable, Sequence
from types import SimpleNamespace
from typing import Any

from distlib.core.arrays import Array
from distlib.cpu.instruction_sets import KERNELS
from distlib.dispatch.kernels import call
from distlib.flat import dual
from distlib.flat.arrays import module_of
from distlib.flat.dual import Dual, chained, slopes_of, unknown, value_of
from distlib.gradients.special_slopes import SPECIAL_SLOPES


def _call_kernel(function: str, /, **arguments: Any) -> Any:
    """Return a kernel's result with its slopes. Those that are not known are integrated later."""
    result = call(function, **{name: value_of(x) for name, x in arguments.items()})
    numbers = [x for each in arguments.values() for x in (each if isinstance(each, tuple) else (each,))]
    places = {place for x in numbers for place in slopes_of(x)}
    if not places:
        return result
    if function in SPECIAL_SLOPES:
        return SPECIAL_SLOPES[function](result, **arguments)
    if f"FunctionKernel<{function}_dual>" not in KERNELS:
        return unknown(result, *numbers)

    def along(place: int) -> Any:
        pairs = {name: (value_of(x), slopes_of(x).get(place, 0.0)) for name, x in arguments.items()}
        return call(f"{function}_dual", **pairs)[1::2]

    slopes = {place: along(place) for place in places}
    planes = [
        Dual(value, {place: slopes[place][i] for place in places})
        for i, value in enumerate(result if isinstance(result, tuple) else (result,))
    ]
    return tuple(planes) if isinstance(result, tuple) else planes[0]


def _by_slopes(
    formula: Callable[..., Array], slopes: Callable[..., Sequence[Array]], arguments: tuple[Array, ...]
) -> Array:
    values = value_of(arguments)
    xp = module_of(*values)
    value = formula(xp, *values)
    return chained(value, *zip(slopes(xp, value, *values), arguments, strict=True))


DUALS = SimpleNamespace(**vars(dual), call_kernel=_call_kernel, by_slopes=_by_slopes)
