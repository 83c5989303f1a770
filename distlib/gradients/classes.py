"""Makes a framework's class for each family, and for each kind of derived law."""

import inspect
from collections.abc import Callable, Iterable, Iterator, Mapping
from typing import Any

from distlib.gradients.derived import CHANGES, forms_of
from distlib.gradients.families import FAMILIES
from distlib.gradients.family import Family


def _keys_by_class() -> dict[str, list[str]]:
    keys: dict[str, list[str]] = {}
    for key in FAMILIES:
        keys.setdefault(key.partition(" ")[0], []).append(key)
    return keys


def kind_of(family: Family[Any]) -> str:
    """Return ``"number"``, ``"index"`` into a row of weights, ``"counts"`` of those, or ``"proportions"``."""
    if family.event_rank:
        return "counts" if family.is_discrete else "proportions"
    return "index" if family.draws_indices else "number"


def family_classes(bases: Mapping[str, Any], module: str) -> Iterator[Any]:
    """Yield a class for each family whose kind has a base among these, under its short name."""
    for name, keys in _keys_by_class().items():
        family = FAMILIES[keys[0]]
        if not (base := bases.get(kind_of(family))):
            continue
        forms = {FAMILIES[key].names[-1]: key for key in keys} if keys[1:] else {}
        accepted = tuple(dict.fromkeys((*family.names, *forms)))
        facts = {
            "_family": keys[0],
            "_names": family.names,
            "_ranks": family.ranks,
            "_accepted": accepted,
            "_forms": forms,
            "_defaults": family.defaults | dict.fromkeys(forms),
            "_positional": family.positional,
            "_whole": tuple(
                x for x, domain in zip(family.names, family.domains, strict=True) if domain.whole
            ),
            "_is_discrete": family.is_discrete,
            "_jumps": family.is_discrete,
            "_event_rank": family.event_rank,
            "__doc__": inspect.cleandoc(family.cls.__doc__ or "").partition("\n\nExamples\n")[0],
        }
        if "logits" in forms and not any(family.ranks):
            facts["__doc__"] += "\nlogits : array_like\n    ``log(p / (1 - p))``, in the place of `p`."  # type: ignore[operator]
        yield _made(name, base, module, facts)


def derived_classes(base: Any, module: str) -> dict[str, Any]:
    """Return a class for each of the `CHANGES`, by its method."""
    classes = {}
    for method, change in CHANGES.items():
        if " " in method:
            continue
        names, forms = tuple(change.domains), forms_of(method)
        facts = {
            "_method": method,
            **dict.fromkeys(("_names", "_positional"), names),
            "_accepted": tuple(forms or names),
            "_forms": forms,
            "_ranks": (0,) * len(names),
            "_defaults": change.defaults | dict.fromkeys(forms),
            "_whole": (),
            "__doc__": f"What a law's `{method}` gives.",
        }
        classes[method] = _made(change.title, base, module, facts, "base")
    return classes


def with_mixin(
    classes: Iterable[Any], bases_of: Callable[[Any], tuple[type, ...]], module: str
) -> dict[str, Any]:
    """Return a subclass of each under the same name, whose derived laws are among these subclasses too."""
    made, derived = {}, dict[str, Any]()
    for cls in classes:
        facts = {"__module__": module, "__doc__": cls.__doc__, "_derived": derived}
        made[cls.__name__] = new = type(cls.__name__, bases_of(cls), facts)
        # The mixin's metaclass may have put in that of `__init__`.
        new.__signature__ = cls.__signature__  # type: ignore[attr-defined]
        if hasattr(cls, "_method"):
            derived[cls._method] = new
    return made


def _made(name: str, base: Any, module: str, facts: dict[str, Any], *first: str) -> Any:
    kinds, positional = inspect.Parameter, (*first, *facts["_positional"])
    parameters = [
        kinds(
            x,
            kinds.POSITIONAL_OR_KEYWORD if x in positional else kinds.KEYWORD_ONLY,
            default=facts["_defaults"].get(x, kinds.empty),
        )
        for x in (*first, *facts["_accepted"])
    ]
    own = inspect.signature(base.__init__).parameters.values()
    options = [x.replace(annotation=x.empty) for x in own if x.kind is x.KEYWORD_ONLY]
    signature = inspect.Signature(parameters + options, __validate_parameters__=False)
    attributes = {x: _attribute(x, x in facts.get("_forms", ())) for x in facts["_accepted"]}
    return type(name, (base,), facts | attributes | {"__module__": module, "__signature__": signature})


def _attribute(name: str, is_form: bool) -> property:
    def replace(law: Any, value: Any) -> None:
        if name not in law._names:
            raise AttributeError(
                f"this {type(law).__name__} was given {law._names[-1]}, so {name} cannot be set"
            )
        law._replace(name, value)

    return property(lambda law: law._in_form(name) if is_form else law._parameter(name), replace)
