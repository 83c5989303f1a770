"""Prints a compiler's options, for a shell or a makefile."""

import argparse
import shlex

from distlib.native.compilers import EXACT_ARITHMETIC, options

parser = argparse.ArgumentParser("python -m distlib.native", description=__doc__)
parser.add_argument("compiler", choices=EXACT_ARITHMETIC)
print(shlex.join(options(parser.parse_args().compiler)))
