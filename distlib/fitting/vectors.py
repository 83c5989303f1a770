"""Hands on `NormalFit`, which stored pickles name by this module."""


def __getattr__(name: str) -> type:
    if name != "NormalFit":
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    from distlib.vector_fitting.normal import NormalFit

    return NormalFit
