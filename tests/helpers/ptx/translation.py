"""Turns a PTX module into C, and into the graph of its basic blocks."""

import re
from dataclasses import dataclass, field
from typing import NamedTuple

from tests.helpers.ptx.opcodes import RETURNED, translated
from tests.helpers.ptx.operands import Registers, UnsupportedError, Variable, split_list, symbol


class Instruction(NamedTuple):
    """One statement of PTX, such as ``@%p1 add.s32 %r1, %r2, 1``."""

    guard: str | None
    opcode: str
    operands: list[str]


@dataclass
class Block:
    """Instructions that run together. A call ends a block."""

    instructions: list[Instruction] = field(default_factory=list)
    successors: set[int] = field(default_factory=set)
    calls: bool = False
    reunion: int = RETURNED
    """The first block that all paths from this one reach: its immediate post-dominator."""


class Translation:
    """The C `source` of a PTX module with one entry, and its `blocks`. The arguments lie end to end."""

    def __init__(self, ptx: str) -> None:
        self.blocks: list[Block] = []
        self._variables: list[Variable] = []
        text = re.sub(r"//.*|^\s*\.(version|target|address_size 64).*", "", ptx, flags=re.MULTILINE)
        text = re.sub(r"\.extern \.func __assertfail[^;]*;", "", text)
        item = re.compile(
            r"\s*(?:\.visible |\.weak )?(?:"
            r"(?P<variable>\.(?:const|global|shared) [^=;]+)(?:= (?P<values>[^;]+))?;|"
            r"\.(?P<kind>func|entry)\s+(?:\((?P<result>[^)]*)\))?\s*(?P<name>[\w$]+)\s*"
            r"\((?P<parameters>[^)]*)\)(?:\s*\.(?:maxntid|minnctapersm)[\d, ]+)*"
            r"\s*(?:;|\{(?P<body>.*?)\n\}))",
            re.DOTALL,
        )
        code = [f"static void {symbol('__assertfail')}(u8** message, ...) {{ trap(*message); }}"]
        entries, at = [], 0
        while match := item.match(text, at):
            at = match.end()
            if match["variable"]:
                variable = Variable.parse(match["variable"])
                if text.find(variable.name.removeprefix(symbol("")), at) >= 0:
                    self._variables.append(variable)
                    code.append(f"static {variable} = {{{variable.initialiser(match['values'] or '0')}}};")
                continue
            parameters = [
                Variable.parse(x) for x in split_list(match["result"] or "") + split_list(match["parameters"])
            ]
            name = symbol(match["name"])
            code.append(f"static void {name}({', '.join(f'u8 *{x.name}' for x in parameters)})")
            code.extend(self._function(match["body"]) if match["body"] else ";")
            if match["kind"] == "entry":
                entries.append((name, parameters))
        if text[at:].strip() or len(entries) != 1:
            raise UnsupportedError(f"{len(entries)} entries, then: {text[at:].strip()[:200]}")

        ((entry, parameters),) = entries
        self.argument_size, copies = 0, []
        for x in parameters:
            copies.append(f"{x}; memcpy({x.name}, argument + {self.argument_size}, {x.size});")
            copies.append(f"declare_variable({x.name}, {x.size});")
            self.argument_size += x.size
        declared = "".join(
            f"declare_{'shared' if v.space == 'shared' else 'variable'}({v.name}, {v.size});"
            for v in self._variables
        )
        self.source = "\n".join(
            [
                f'#define BLOCK_COUNT {len(self.blocks)}\n#include "machine.h"',
                *code,
                f"static void enter(void) {{ {declared}",
                *copies,
                f"{entry}({', '.join(x.name for x in parameters)}); }}",
            ]
        )

    def _function(self, body: str) -> list[str]:
        registers, first, depth = Registers(), len(self.blocks), 0
        labels: dict[str, int] = {}
        lines, ended = [], True
        for statement in re.findall(r"\s*([{}]|[\w$]+:|[^;]+;)", body):
            statement = " ".join(statement.rstrip(";").split())
            if statement == "{":
                depth += 1
                lines.append(f"{{ int outer_{depth} = self->variable_count;")
            elif statement == "}":
                lines.append(f"self->variable_count = outer_{depth}; }}")
                depth -= 1
            elif statement.endswith(":"):
                labels[statement[:-1]], ended = len(self.blocks), True
                lines.append(statement + ";")
            elif statement.startswith(".reg"):
                registers.names.update(re.findall(r"[ ,]([%\w$]+)(?:<\d+>)?(?=,|$)", statement))
            elif statement.startswith((".local", ".param")):
                x = Variable.parse(statement)
                lines.append(f"{x}; memset({x.name}, 0xa5, {x.size}); declare_variable({x.name}, {x.size});")
            elif statement.startswith(".shared"):
                x = Variable.parse(statement)
                lines.append(f"static {x}; declare_shared({x.name}, {x.size});")
            elif not statement.startswith(".pragma"):
                if ended:
                    lines.append(f"visit({len(self.blocks)});")
                    self.blocks.append(Block())
                guard, opcode, operands = re.fullmatch(r"(?:@(\S+) )?(\S+) ?(.*)", statement).groups()
                instruction = Instruction(guard, opcode, split_list(operands))
                self.blocks[-1].instructions.append(instruction)
                code = translated(registers, opcode, instruction.operands)
                lines.append(f"if ({registers.read(guard, 'pred')}) {{ {code} }}" if guard else code)
                ended = opcode.startswith(("bra", "call", "ret", "trap"))
        self._link(range(first, len(self.blocks)), labels)
        size = len(registers.slots) + 1
        start = f"{{ reg r[{size}]; memset(r, 0xa5, sizeof r); int outer_0 = self->variable_count;"
        return [start, *lines, 'trap("ran past the end of a function"); }']

    def _link(self, numbers: range, labels: dict[str, int]) -> None:
        """Find the successors and the reunion of each of a function's blocks."""
        for number in numbers:
            block = self.blocks[number]
            guard, opcode, operands = block.instructions[-1]
            block.calls = opcode.startswith("call")
            if opcode.startswith("bra"):
                block.successors.add(labels[operands[0]])
            elif opcode in ("ret", "trap"):
                block.successors.add(RETURNED)
            if guard or not block.successors:
                block.successors.add(number + 1)
        ahead = {RETURNED: {RETURNED}} | {number: {RETURNED, *numbers} for number in numbers}
        previous = None
        while ahead != previous:
            previous = dict(ahead)
            for number in reversed(numbers):
                ahead[number] = {number} | set.intersection(*map(ahead.get, self.blocks[number].successors))
        for number in numbers:
            self.blocks[number].reunion = max(ahead[number] - {number}, key=lambda x: len(ahead[x]))
