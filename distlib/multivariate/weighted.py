"""What stored pickles look for here. cloudpickle copies a user's class whole, with the names of these."""

from distlib.finite.weighted import _Entries, _OtherForm

__all__ = ["_Entries", "_OtherForm"]
