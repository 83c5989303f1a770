"""The families inside users' own Numba, C++ and CUDA loops."""
