"""Laws that are made of other laws. Each is loaded by the method that builds it. Not public."""
