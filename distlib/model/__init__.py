"""The classes that every law shares."""
