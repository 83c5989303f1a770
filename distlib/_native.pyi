# An array is (host array, storage) or (device address, storage, shape, strides).
_Array = tuple[object, int] | tuple[int, int, tuple[int, ...], tuple[int, ...]]
_Operands = tuple[float | _Array, ...]
# A function's variant, or a sampler's key, first position and position strides.
_Mode = int | tuple[tuple[int, ...], int, tuple[int, ...] | None]

class Kernel:
    name: str
    header: str
    arity: int
    samples: bool
    def run(self, mode: _Mode, out: _Array, operands: _Operands, threads: int, /) -> None: ...
    def run_on_scalars(self, variant: int, operands: tuple[float, ...], /) -> float: ...
    # The Launch struct; whether it is one run of positions; whether all operands are scalars.
    def describe(self, mode: _Mode, out: _Array, operands: _Operands, /) -> tuple[bytes, bool, bool]: ...

def instruction_sets() -> list[str]: ...
def kernels(instruction_set: str, /) -> dict[str, Kernel]: ...
