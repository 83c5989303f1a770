"""Turns a law of PyTorch's or NumPyro's own into distlib's, for a divergence between the two."""

from collections.abc import Callable
from typing import Any

from distlib.gradients.families import FAMILIES


def twin_name(cls: Any) -> str | None:
    """Return that of the frameworks' class for the same family, if there is one and a closed divergence."""
    family = FAMILIES[cls._family]
    return family.twin[0] if family.twin and family.has_divergence else None


def as_own(law: Any, like: Any, has_logits: Callable[[Any], bool], classes: dict[str, Any]) -> Any:
    """Return a law of the same package as another. `has_logits` says whether a twin was given those."""
    if hasattr(law, "_family"):
        return law
    cls = classes[like._family.partition(" ")[0]]
    family = FAMILIES[cls._forms["logits"] if cls._forms and has_logits(law) else cls._family]
    assert family.twin
    return cls(**dict(zip(family.names, family.twin[1](law), strict=True)), validate_args=False)
