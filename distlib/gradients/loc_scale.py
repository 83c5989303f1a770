"""The names ``loc`` and ``scale``, by which Pyro and NumPyro non-centre a law."""

import functools
from typing import Any

from distlib.gradients.families import FAMILIES
from distlib.gradients.interface import Members


def own_names(cls: Any) -> dict[str, str]:
    """Return a location-scale family's names for ``loc`` and ``scale``, or nothing for any other class."""
    family = None if hasattr(cls, "_method") else FAMILIES[cls._family]
    if family and family.location and len(scales := family.cls._dtypes.scales) == 1:
        return {"loc": family.location, "scale": scales[0]}
    return {}


def mixins_for(cls: Any) -> tuple[type, ...]:
    """Return the mixin that lets a class take and give those names, if it has a location and a scale."""
    return (_mixin(*names.values()),) if (names := own_names(cls)) else ()


@functools.cache
def _mixin(location: str, scale_name: str) -> type:
    class LocScale:
        loc = property(lambda law: law._parameter(location))
        if scale_name != "scale":
            scale = property(lambda law: law._parameter(scale_name))

        def _bound(self: Any, arguments: tuple[Any, ...], keywords: dict[str, Any]) -> Any:
            given = {}
            for name, x in keywords.items():
                own = {"loc": location, "scale": scale_name}.get(name, name)
                if own in given:
                    raise self._refusal(f"got {own!r} twice")
                # A reparametriser copies the attribute `shape`, which is a method in both libraries.
                owner = getattr(x, "__self__", None) if callable(x) else None
                given[own] = owner._parameter(own) if isinstance(owner, Members) else x
            # NumPyro's copies only the parameters that it is told to, and a default would change the law.
            others = [x for x in self._accepted if x not in (location, scale_name)]
            if "loc" in keywords and not {*others} <= {*given, *self._positional[: len(arguments)]}:
                raise TypeError(
                    f"{type(self).__name__}() needs {' and '.join(others)} beside loc: "
                    f"give a LocScaleReparam shape_params={others}"
                )
            return super()._bound(arguments, given)  # type: ignore[misc]

    return LocScale
