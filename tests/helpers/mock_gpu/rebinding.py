"""Puts a Python function in the place of a Cython one."""

import ctypes
import inspect

_C_TYPES = {
    "PyObject *": ctypes.py_object,
    "int": ctypes.c_int,
    "unsigned int": ctypes.c_uint,
    "intptr_t": ctypes.c_ssize_t,
    "size_t": ctypes.c_size_t,
}
_signature_of = ctypes.PYFUNCTYPE(ctypes.c_char_p, ctypes.py_object)(("PyCapsule_GetName", ctypes.pythonapi))
_point_to = ctypes.PYFUNCTYPE(ctypes.c_int, ctypes.py_object, ctypes.c_void_p)(
    ("PyCapsule_SetPointer", ctypes.pythonapi)
)


def rebind(module, function, faults):
    """Replace the module's function of the same name, for Python and for Cython modules not yet imported.

    Those take its address from a capsule. An exception cannot pass through them, so it is put in `faults`.
    """
    setattr(module, function.__name__, function)
    capsule = module.__pyx_capi__[function.__name__]
    result, _, parameters = _signature_of(capsule).decode().removesuffix(")").partition("(")
    # C lets a function ignore the arguments that Cython adds at the end.
    count = sum(x.default is x.empty for x in inspect.signature(function).parameters.values())

    def guarded(*arguments):
        try:
            return function(*arguments) or 0
        except BaseException as fault:
            faults.append(fault)
            return 0

    types = [_C_TYPES[name.strip()] for name in (result, *parameters.split(",")[:count])]
    callback = ctypes.PYFUNCTYPE(*types)(guarded)
    # CuPy still frees memory while the interpreter shuts down.
    ctypes.pythonapi.Py_IncRef(ctypes.py_object(callback))
    _point_to(capsule, ctypes.cast(callback, ctypes.c_void_p))
