"""The element types that kernels read and write."""

from typing import Any, NamedTuple

import numpy as np

from distlib.core.extras import import_extra


class Storage(NamedTuple):
    """An element type. It stands apart from NumPy's dtype so that bfloat16 tensors need no ``ml_dtypes``."""

    code: int
    name: str
    cpp_type: str
    itemsize: int
    least_whole: int
    """With `greatest_whole`, the range in which the type holds every whole number."""
    greatest_whole: int
    greatest: float = 0.0
    """The greatest finite value of a floating-point type, else zero."""
    least_positive: float = 0.0

    @property
    def dtype(self) -> np.dtype[Any]:
        """The NumPy dtype."""
        if self.name == "bfloat16":
            bfloat16: type[np.generic] = import_extra("ml_dtypes", "bfloat16").bfloat16
            return np.dtype(bfloat16)
        return np.dtype(self.name)


# The codes are those of `enum Storage` in launch.hpp.
STORAGES = {
    storage.name: storage
    for storage in (
        Storage(0, "float64", "double", 8, -(2**53), 2**53, (2 - 2**-52) * 2.0**1023, 2.0**-1074),
        Storage(1, "float32", "float", 4, -(2**24), 2**24, (2 - 2**-23) * 2.0**127, 2.0**-149),
        Storage(2, "float16", "Float16", 2, -(2**11), 2**11, (2 - 2**-10) * 2.0**15, 2.0**-24),
        Storage(3, "bfloat16", "BFloat16", 2, -(2**8), 2**8, (2 - 2**-7) * 2.0**127, 2.0**-133),
        Storage(4, "int8", "signed char", 1, -(2**7), 2**7 - 1),
        Storage(5, "int16", "short", 2, -(2**15), 2**15 - 1),
        Storage(6, "int32", "int", 4, -(2**31), 2**31 - 1),
        Storage(7, "int64", "i64", 8, -(2**63), 2**63 - 1),
        Storage(8, "uint8", "unsigned char", 1, 0, 2**8 - 1),
        Storage(9, "uint16", "unsigned short", 2, 0, 2**16 - 1),
        Storage(10, "uint32", "u32", 4, 0, 2**32 - 1),
        Storage(11, "uint64", "u64", 8, 0, 2**64 - 1),
        Storage(12, "bool", "Boolean", 1, 0, 1),
    )
}
FLOAT64 = STORAGES["float64"]
INT64 = STORAGES["int64"]

# What kernels read as it is. Looking a dtype up is far quicker than asking for its name.
READABLE = {storage.dtype: storage for storage in STORAGES.values() if storage.name != "bfloat16"}


def storage_of(dtype: Any) -> Storage:
    """Return the element type that a NumPy or PyTorch dtype, or its name, stands for."""
    if isinstance(dtype, np.dtype) and dtype in READABLE:
        return READABLE[dtype]
    if isinstance(dtype, str) and dtype in STORAGES:
        return STORAGES[dtype]
    name = str(dtype).removeprefix("torch.") if type(dtype).__module__ == "torch" else np.dtype(dtype).name
    if name not in STORAGES:
        raise TypeError(f"dtype must be one of {', '.join(STORAGES)}, got {name}")
    return STORAGES[name]
