"""What the other subpackages share: arrays, element types, devices and dispatch. Not public."""
