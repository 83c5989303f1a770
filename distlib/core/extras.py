"""Optional dependencies, imported on use."""

import importlib
from typing import Any


def import_extra(module: str, extra: str) -> Any:
    """Import a module, or raise an error that names the extra which provides it."""
    try:
        return importlib.import_module(module)
    except ImportError as error:
        raise ImportError(
            f"this needs {module}, which could not be imported: install distlib-stats with its "
            f"[{extra}] extra"
        ) from error
