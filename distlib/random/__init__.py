"""The random stream: one seed gives the same numbers on every device."""

from distlib.random.batch import GeneratorBatch
from distlib.random.config import show_config
from distlib.random.generator import Generator

__all__ = ["Generator", "GeneratorBatch", "show_config"]
