"""Samples larger than one machine, as lazy Dask arrays. This needs the ``dask`` extra."""

from distlib.distributed.sampling import sample

__all__ = ["sample"]
