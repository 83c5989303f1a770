from collections.abc import Callable

import numpy as np

# An array is a readable host array, (host array, storage), or (device address, storage, shape, strides).
_Array = np.ndarray | tuple[object, int] | tuple[int, int, tuple[int, ...], tuple[int, ...]]
_Operands = tuple[float | _Array, ...]
# A key or keys, the first position or each element's, and the position strides.
_Placement = tuple[tuple[int, ...] | _Array, int | _Array, tuple[int, ...] | None]
# A function's variant, or a sampler's placement.
_Mode = int | _Placement
# The address of a row kernel's workspace, how many Reals each worker has there, and the number of workers.
_Scratch = tuple[int, int, int]

# The most doubles that a Real holds on any processor.
MOST_LANES: int
# The most elements that `few_within` looks at.
FEW: int
# The bytes of a `Positions`.
POSITIONS_SIZE: int

class Positions:
    address: int
    key: tuple[int, ...]
    next: int
    def __init__(self, k0: int, k1: int, k2: int, /) -> None: ...
    # One that compiled code has made, in memory that `owner` keeps.
    @staticmethod
    def at(address: int, owner: object, /) -> Positions: ...
    # Returns the first of them, or raises ValueError if too few are left.
    def take(self, count: int, /) -> int: ...

# Within it, this thread rounds to nearest and keeps subnormals.
class DefaultMode:
    def __enter__(self) -> None: ...
    def __exit__(self, *exception: object) -> None: ...

class Kernel:
    name: str
    header: str
    arity: int
    # How many planes the planes variant writes. `out` is then the first of them.
    planes: int
    samples: bool
    # A sampler's number in the stream's tag, and its operands' names, parted by commas. A row kernel
    # has digits for names: the event rank of each operand, and then of the output.
    family: int
    parameters: str
    def run(self, mode: _Mode | Positions, out: _Array, operands: _Operands, threads: int, /) -> None: ...
    def run_on_scalars(self, variant: int, operands: tuple[float, ...], /) -> float: ...
    # The Launch struct; whether it is one run of positions; whether all operands are scalars.
    def describe(self, mode: _Mode, out: _Array, operands: _Operands, /) -> tuple[bytes, bool, bool]: ...
    # Copies any operand that may overlap `out`, and gives each worker `scratch` Reals. Only then does a
    # sampler take its positions, or call `place` with the size of the batch.
    def run_rows(
        self,
        place: Callable[[int], _Placement] | Positions,
        out: _Array,
        operands: _Operands,
        scratch: int,
        workers: int,
        /,
    ) -> None: ...
    def describe_rows(self, mode: _Mode, out: _Array, operands: _Operands, scratch: _Scratch, /) -> bytes: ...

# dispatch/programs.py describes the text.
class Program:
    def __init__(self, text: str, instruction_set: str, /) -> None: ...
    # Each array is NumPy's, or (address, storage, shape, strides in elements). False means it has declined.
    def run(self, inputs: list[object], outputs: list[object], threads: int, /) -> bool: ...

# Returns the capsule that JAX registers. `in_python` takes a call's work, and then its inputs and its outputs
# as (address, storage, shape).
def xla_handler(instruction_set: str, in_python: Callable[..., None], /) -> object: ...

# Whether a few elements of a usual type are sure to be in the range, and if asked whole. NaN is not.
def few_within(array: np.ndarray, low: float, high: float, whole: bool, /) -> bool: ...
def numbered_child(k0: int, k1: int, k2: int, magnitude: int, is_negative: bool, /) -> tuple[int, ...]: ...

# The functions that Numba's compiled code calls, by name.
def entry_addresses(instruction_set: str, /) -> dict[str, int]: ...
def setting(environment_variable: str, /) -> str | None: ...
def instruction_sets() -> list[str]: ...
def kernels(instruction_set: str, /) -> dict[str, Kernel]: ...
