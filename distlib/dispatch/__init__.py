"""Takes in and checks a caller's arrays, and sends each kernel to a device. Not public."""
