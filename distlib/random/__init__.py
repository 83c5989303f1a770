"""The random stream: one seed gives the same numbers on every device."""

from distlib.random.config import show_config
from distlib.random.generator import Generator

__all__ = ["Generator", "show_config"]
