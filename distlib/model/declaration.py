"""What stored pickles look for here. cloudpickle copies a user's class whole, with the names of these."""

from distlib.parameters.declaration import Parameter, _Required, family, parameter

__all__ = ["Parameter", "_Required", "family", "parameter"]
