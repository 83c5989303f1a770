"""Runs a PTX kernel on the CPU, by translating it to C.

Each instruction means what the PTX ISA says, and one that is not listed in `opcodes` is refused. A block's
threads take turns from barrier to barrier; there are no shuffles or atomics. A misaligned access traps, as it
does on a GPU, and so does one outside every variable and allocation. Registers, local and shared memory
start with junk in them.

This stops short of ptxas, the assembler that turns PTX into machine code.
"""
