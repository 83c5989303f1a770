"""Turns a call that compiled code has refused into the error that Python gives for it.

Compiled code cannot put a number into words. So it notes the call, and Python repeats that. Numba's own
exceptions with numbers would deadlock in a parallel loop.
"""

import ctypes
import sys
import threading
from collections.abc import Sequence
from typing import Any, NoReturn

from numba import types

from distlib.numba.laws import LAWS
from distlib.numba.lowering import call_python, holding_gil
from distlib.random.generator import Generator

COUNT = ctypes.c_int64()
"""How many refusals have left compiled code. See lost_errors.py."""
_NOTED: dict[int, tuple[Any, ...]] = {}
_lost: tuple[int, tuple[Any, ...]] = 0, ()


def emit_refusal(
    context: Any, builder: Any, owner: str, member: str, noted: Sequence[tuple[Any, Any]]
) -> None:
    """Emit the raising of a call's error.

    Parameters
    ----------
    context, builder
        Numba's.
    owner : str
        The short name of a family, or ``"Generator"``.
    member : str
        The method, or nothing for a constructor.
    noted : sequence of (type, value)
        The law's parameters or the generator's position, and then the arguments. A generator among those is
        given by its position.
    """
    kinds, values = zip(*noted, strict=True)
    kind = types.Tuple(kinds)
    with holding_gil(context, builder) as api:
        # An earlier iteration of a parallel loop may have left its own.
        api.err_clear()
        numbers = api.from_native_value(kind, context.make_tuple(builder, kind, values))
        api.decref(call_python(api, _note, numbers))
        api.decref(numbers)
    context.call_conv.return_user_exc(builder, _RefusalError, (owner, member))


def raise_any_lost(count: int) -> None:
    """Raise the error that one of Numba's threads has met since `COUNT` had this value, if there is one."""
    number, call = _lost
    if number > count:
        _repeat(*call)


def _note(numbers: tuple[Any, ...]) -> None:
    _NOTED[threading.get_ident()] = numbers


class _RefusalError(Exception):
    """Nobody ever catches one, since to make it is to repeat the call, which raises Python's own error."""

    def __init__(self, owner: str, member: str) -> None:
        global _lost
        call = owner, member, *_NOTED.pop(threading.get_ident())
        COUNT.value += 1
        # Numba's own threads run no other Python.
        if sys._getframe().f_back is None:
            _lost = COUNT.value, call
        _repeat(*call)


def _repeat(owner: str, member: str, state: Any, *arguments: Any) -> NoReturn:
    subject = _generator_at(state) if owner == "Generator" else LAWS[owner]._of(state)
    if member.startswith("sample"):
        arguments = _generator_at(arguments[0]), *arguments[1:]
    getattr(subject, member)(*arguments)
    # Python lets a heavy tail pass 2**53, if that is rare enough.
    raise ValueError(
        f"draws must stay below 2**53, where counts stop being exact, got one beyond from {subject}"
    )


def _generator_at(position: int) -> Generator:
    return Generator(0, device="cpu").advance(position)
