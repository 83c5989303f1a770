"""Code that is compiled for several instruction sets must not be shared between them by the linker."""

import subprocess

from distlib.gpu.compiler import SOURCE_ROOT

CALLER = """
#include "cpu/mode.hpp"
bool entry(const double*);
bool caller(const double* parameters) { return distlib::in_default_mode(entry, parameters); }
"""


def test_each_build_has_its_own_copy_of_the_change_of_mode(tmp_path):
    compiled = tmp_path / "caller.o"
    command = ["g++", "-std=c++17", "-O2", f"-I{SOURCE_ROOT}", "-c", "-xc++", "-", "-o", compiled]
    subprocess.run(command, input=CALLER, text=True, check=True)
    symbols = subprocess.check_output(["nm", compiled], text=True).splitlines()
    assert {line.split()[-2] for line in symbols if "in_default_mode" in line} == {"t"}
