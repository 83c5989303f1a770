"""What a user's own law declares its parameters with. The base classes are in `distlib.distributions`."""

from distlib.dispatch.domains import COUNT, FINITE, INTEGER, NOT_NEGATIVE, POSITIVE, PROBABILITY, Domain
from distlib.parameters.declaration import Parameter, family, parameter

__all__ = [
    "COUNT",
    "FINITE",
    "INTEGER",
    "NOT_NEGATIVE",
    "POSITIVE",
    "PROBABILITY",
    "Domain",
    "Parameter",
    "family",
    "parameter",
]
