"""PTX's variables, registers and literals, as C."""

import re
from typing import NamedTuple


class UnsupportedError(Exception):
    """The PTX has something whose meaning is not written down here."""


class Variable(NamedTuple):
    """A parameter, or a variable in constant, global, shared or local memory."""

    space: str
    name: str
    size: int
    alignment: int
    element_size: int

    @classmethod
    def parse(cls, text: str) -> "Variable":
        """Read a declaration such as ``.param .align 8 .b8 name[16]``."""
        match = re.fullmatch(
            r"\.(\w+)\s+(?:\.align (\d+)\s+)?\.[busf](\d+)\s+([\w$]+)(?:\[(\d+)\])?", text.strip()
        )
        if not match:
            raise UnsupportedError(f"declaration: {text}")
        width = int(match[3]) // 8
        return cls(match[1], symbol(match[4]), width * int(match[5] or 1), int(match[2] or width), width)

    def initialiser(self, values: str) -> str:
        """Return the bytes of a list of numbers, as C."""
        numbers = (int(re.sub("^0[fd]", "0x", x), 0) for x in split_list(values.strip("{}")))
        return ", ".join(str(x >> 8 * i & 255) for x in numbers for i in range(self.element_size))

    def __str__(self) -> str:
        return f"_Alignas({self.alignment}) u8 {self.name}[{self.size}]"


def split_list(text: str) -> list[str]:
    """Split at the commas that are outside brackets."""
    return [x.strip() for x in re.findall(r"\s*(\{[^}]*\}|\([^)]*\)|[^,]+)\s*,?", text.strip())]


def symbol(name: str) -> str:
    """Return a variable's or a function's name in C, where it must not hide one of the prelude's."""
    return f"ptx_{name}"


def width_of(kind: str) -> int:
    return int(kind[1:])


def as_bits(kind: str) -> str:
    """Return the type that moves a value of this type unchanged."""
    return kind if kind[0] in "sp" else f"u{kind[1:]}"


class Registers:
    """Turns one function's operands into C. Each register is a union, and is always written whole."""

    def __init__(self) -> None:
        self.slots: dict[str, int] = {}
        self.names: set[str] = set()

    def slot(self, name: str) -> str:
        """Return a register's union."""
        return f"r[{self.slots.setdefault(name, len(self.slots))}]"

    def is_register(self, name: str) -> bool:
        """Return whether a name was declared, alone or as one of a numbered range."""
        return name in self.names or name.rstrip("0123456789") in self.names

    def read(self, operand: str, kind: str) -> str:
        """Return an operand's value as a PTX type."""
        member = "u8" if kind == "pred" else kind.replace("b", "u")
        if operand.startswith("!"):
            return "!" + self.read(operand[1:], kind)
        if self.is_register(operand):
            return f"{self.slot(operand)}.{member}"
        if match := re.fullmatch(r"%(n?tid|n?ctaid)\.x", operand):
            return match[1]
        if re.fullmatch(r"0[fF]\w{8}|0[dD]\w{16}", operand) and 4 * len(operand[2:]) == width_of(kind):
            return f"(reg){{.u64 = 0x{operand[2:]}ull}}.{member}"
        if re.fullmatch(r"-?(0|[1-9]\d*|0[xX][\da-fA-F]+)U?", operand) and kind[0] != "f":
            value = int(operand.rstrip("U"), 0) % 2**64
            return str(int(value != 0)) if kind == "pred" else f"({member}){value}ull"
        if re.fullmatch(r"[A-Za-z_$][\w$]*", operand) and member in ("u32", "u64"):
            return f"({member})(u64){symbol(operand)}"
        raise UnsupportedError(f"operand {operand} as {kind}")

    def write(self, operand: str, kind: str, value: str) -> str:
        """Return the statement that sets a register, extending an integer as its type asks."""
        if operand == "_":
            return ""
        if not self.is_register(operand):
            raise UnsupportedError(f"destination {operand}")
        if kind[0] == "f":
            return f"{self.slot(operand)}.{kind} = result_{kind}({value});"
        cast = "_Bool" if kind == "pred" else kind.replace("b", "u")
        return f"{self.slot(operand)}.u64 = ({cast})({value});"

    def apply(self, operands: list[str], formula: str, result: str, *kinds: str) -> str:
        """Return the statement that sets the first operand to a formula of the others."""
        values = [self.read(x, kind) for x, kind in zip(operands[1:], kinds, strict=True)]
        return self.write(operands[0], result, formula.format(*values))

    def address(self, operand: str, space: str | None, size: int, *, writes: bool) -> str:
        """Return a checked pointer to what ``[base+offset]`` names."""
        base, _, offset = operand.strip("[]").partition("+")
        place = f"{self.read(base, 'u64')} + {int(offset or 0)}ll"
        return f"in_{space or 'generic'}({place}, {size}, {int(writes)})"
