"""Calls the extension's functions from compiled code.

They are called by name and never by address, so Numba's cache holds in another process, and that process
takes its own best instruction set.
"""

from collections.abc import Sequence
from typing import Any

from llvmlite import binding, ir
from numba.core import cgutils

from distlib import _native
from distlib.cpu.instruction_sets import INSTRUCTION_SET

PREFIX = "distlib_entry_"

for _name, _address in _native.entry_addresses(INSTRUCTION_SET).items():
    binding.add_symbol(PREFIX + _name, _address)


def call(builder: Any, name: str, result: Any, arguments: Sequence[Any]) -> Any:
    """Emit a call of a function that symbols.cpp lists. `result` is its LLVM type."""
    kind = ir.FunctionType(result, [argument.type for argument in arguments])
    function = cgutils.get_or_insert_function(builder.module, kind, PREFIX + name)
    function.attributes.add("nounwind")
    return builder.call(function, arguments)


def succeeds(builder: Any, name: str, arguments: Sequence[Any]) -> Any:
    """Emit a call of a function that returns a ``bool``."""
    return builder.trunc(call(builder, name, cgutils.int8_t, arguments), cgutils.bool_t)
