"""The types that every other subpackage uses. It imports none of them. Not public."""
