"""The functions of one compound law, from the Fourier transform of its terms, on the CPU."""
