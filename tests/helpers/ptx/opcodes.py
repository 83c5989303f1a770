"""What each PTX instruction means, as C."""

import re
from collections.abc import Callable

from tests.helpers.ptx.operands import Registers, UnsupportedError, as_bits, split_list, symbol, width_of

RETURNED = -1
"""In a trace, and among a block's successors, the end of a function."""

INTEGER, BITS, FLOAT = "[su](?:16|32|64)", "b(?:16|32|64)", "f(?:32|64)"
ANY = "[bsu](?:8|16|32|64)|f32|f64"
ROUNDINGS = {"rz": "FE_TOWARDZERO", "rm": "FE_DOWNWARD", "rp": "FE_UPWARD"}
TO_WHOLE = {"rni": "nearbyint", "rzi": "trunc", "rmi": "floor", "rpi": "ceil"}
COMPARISONS = {"eq": "==", "ne": "!=", "lt": "<", "le": "<=", "gt": ">", "ge": ">="}
LOGIC = {"and": "&", "or": "|", "xor": "^"}
FLOAT_FORMULAS = {
    "add": "{0} + {1}",
    "sub": "{0} - {1}",
    "mul": "{0} * {1}",
    "div": "{0} / {1}",
    "rcp": "1 / {0}",
    "fma": "__builtin_fma#({0}, {1}, {2})",
    "sqrt": "__builtin_sqrt#({0})",
    "neg": "-{0}",
    "abs": "__builtin_fabs#({0})",
    "min": "least({0}, {1})",
    "max": "greatest({0}, {1})",
}
INTEGER_FORMULAS = {
    "add": "{0} + {1}",
    "sub": "{0} - {1}",
    "neg": "-{0}",
    "abs": "{0} < 0 ? -{0} : {0}",
    "min": "{0} < {1} ? {0} : {1}",
    "max": "{0} > {1} ? {0} : {1}",
    "div": '{1} ? (__int128){0} / {1} : trap("division by zero")',
    "rem": '{1} ? (__int128){0} % {1} : trap("division by zero")',
}
_MEANINGS: list[tuple[re.Pattern[str], Callable[..., str]]] = []


def _meaning_of(pattern: str) -> Callable[[Callable[..., str]], Callable[..., str]]:
    """Register the translation of the opcodes that match whole. It is given the pattern's groups."""

    def register(function: Callable[..., str]) -> Callable[..., str]:
        _MEANINGS.append((re.compile(pattern), function))
        return function

    return register


def translated(registers: Registers, opcode: str, operands: list[str]) -> str:
    """Return the C statements of one instruction. Approximate ones have no exact meaning, and are refused."""
    for pattern, meaning in _MEANINGS:
        if match := pattern.fullmatch(opcode):
            return meaning(registers, operands, *match.groups())
    raise UnsupportedError(f"opcode {opcode}")


def _rounded(statement: str, mode: str | None) -> str:
    if mode not in ROUNDINGS:
        return statement
    return f"fesetround({ROUNDINGS[mode]}); {statement} fesetround(FE_TONEAREST);"


@_meaning_of(rf"({'|'.join(FLOAT_FORMULAS)})(?:\.(r[nzmp]))?(\.ftz)?\.({FLOAT})")
def _float_arithmetic(r: Registers, x: list[str], name: str, mode: str, ftz: str, kind: str) -> str:
    formula = FLOAT_FORMULAS[name].replace("#", "f" if kind == "f32" else "")
    if ftz and kind == "f32":
        formula = "flush(" + re.sub(r"\{\d\}", r"flush(\g<0>)", formula) + ")"
    return _rounded(r.apply(x, formula, kind, *[kind] * len(x[1:])), mode)


@_meaning_of(rf"copysign\.({FLOAT})")
def _copy_sign(r: Registers, x: list[str], kind: str) -> str:
    sign = f"{1 << width_of(kind) - 1}ull"
    return r.apply(x, f"({{0}} & {sign}) | ({{1}} & ~{sign})", *[as_bits(kind)] * 3)


@_meaning_of(rf"({'|'.join(INTEGER_FORMULAS)})\.({INTEGER})")
def _integer_arithmetic(r: Registers, x: list[str], name: str, kind: str) -> str:
    return r.apply(x, INTEGER_FORMULAS[name], *[kind] * len(x))


@_meaning_of(rf"(mul|mad)\.(lo|hi|wide)\.({INTEGER})")
def _multiply(r: Registers, x: list[str], name: str, part: str, kind: str) -> str:
    result = f"{kind[0]}{2 * width_of(kind)}" if part == "wide" else kind
    product = f"((unsigned __int128){{0}} * {{1}} >> {width_of(kind) if part == 'hi' else 0})"
    if name == "mad":
        return r.apply(x, product + " + {2}", result, kind, kind, result)
    return r.apply(x, product, result, kind, kind)


@_meaning_of(rf"(and|or|xor|not)\.({BITS}|pred)")
def _logic(r: Registers, x: list[str], name: str, kind: str) -> str:
    formula = f"{{0}} {LOGIC[name]} {{1}}" if name in LOGIC else "!{0}" if kind == "pred" else "~{0}"
    return r.apply(x, formula, *[kind] * len(x))


@_meaning_of(rf"(shl|shr)\.({BITS}|{INTEGER})")
def _shift(r: Registers, x: list[str], name: str, kind: str) -> str:
    # A count past the width is not wrapped, as x86 would wrap it.
    beyond = "-({0} < 0)" if name == "shr" and kind[0] == "s" else "0"
    shifted = "(u64){0} << {1}" if name == "shl" else "{0} >> {1}"
    return r.apply(x, f"{{1}} < {width_of(kind)} ? {shifted} : {beyond}", kind, kind, "u32")


@_meaning_of(r"shf\.([lr])\.(wrap|clamp)\.b32")
def _funnel_shift(r: Registers, x: list[str], direction: str, mode: str) -> str:
    count = "({2} & 31)" if mode == "wrap" else "({2} < 32 ? {2} : 32)"
    shift = f"<< {count} >> 32" if direction == "l" else f">> {count}"
    return r.apply(x, "((u64){1} << 32 | {0}) " + shift, *["u32"] * 4)


@_meaning_of(r"bfe\.([su](?:32|64))")
def _extract_field(r: Registers, x: list[str], kind: str) -> str:
    formula = f"extract_field({{0}}, {{1}}, {{2}}, {width_of(kind)}, {int(kind[0] == 's')})"
    return r.apply(x, formula, kind, kind, "u32", "u32")


@_meaning_of(r"bfi\.(b32|b64)")
def _insert_field(r: Registers, x: list[str], kind: str) -> str:
    formula = f"insert_field({{0}}, {{1}}, {{2}}, {{3}}, {width_of(kind)})"
    return r.apply(x, formula, kind, kind, kind, "u32", "u32")


@_meaning_of(r"clz\.b32")
def _leading_zeros(r: Registers, x: list[str]) -> str:
    return r.apply(x, "{0} ? __builtin_clz({0}) : 32", "u32", "u32")


@_meaning_of(r"prmt\.b32")
def _permute(r: Registers, x: list[str]) -> str:
    return r.apply(x, "permute({0}, {1}, {2})", *["u32"] * 4)


@_meaning_of(rf"setp\.(eq|ne|lt|le|gt|ge)\.({INTEGER}|{BITS})")
def _compare_integers(r: Registers, x: list[str], relation: str, kind: str) -> str:
    return r.apply(x, f"{{0}} {COMPARISONS[relation]} {{1}}", "pred", kind, kind)


@_meaning_of(rf"setp\.(?:(eq|ne|lt|le|gt|ge)(u)?|(num|nan))(\.ftz)?\.({FLOAT})")
def _compare_floats(
    r: Registers, x: list[str], relation: str, unordered: str, test: str, ftz: str, kind: str
) -> str:
    a, b = ("flush({0})", "flush({1})") if ftz else ("{0}", "{1}")
    otherwise = f"{a} {COMPARISONS[relation]} {b}" if relation else int(test == "num")
    formula = f"__builtin_isunordered({{0}}, {{1}}) ? {int(bool(unordered) or test == 'nan')} : {otherwise}"
    return r.apply(x, formula, "pred", kind, kind)


@_meaning_of(rf"selp\.({ANY})")
def _select(r: Registers, x: list[str], kind: str) -> str:
    return r.apply(x, "{2} ? {0} : {1}", *[as_bits(kind)] * 3, "pred")


@_meaning_of(rf"mov\.({ANY}|pred)")
def _move(r: Registers, x: list[str], kind: str) -> str:
    packed = [operand for operand in x if operand.startswith("{")]
    if not packed:
        return r.apply(x, "{0}", as_bits(kind), as_bits(kind))
    parts = split_list(packed[0][1:-1])
    step = width_of(kind) // len(parts)
    if packed[0] == x[1]:
        joined = " | ".join(f"(u64){r.read(part, f'u{step}')} << {i * step}" for i, part in enumerate(parts))
        return r.write(x[0], kind, joined)
    whole = r.read(x[1], kind)
    return "".join(r.write(part, f"u{step}", f"{whole} >> {i * step}") for i, part in enumerate(parts))


@_meaning_of(r"cvta(?:\.to)?\.(?:global|local|const|param)\.u64")
def _convert_address(r: Registers, x: list[str]) -> str:
    return r.apply(x, "{0}", "u64", "u64")


@_meaning_of(r"cvt\.([su]\d+)\.([su]\d+)")
def _integer_to_integer(r: Registers, x: list[str], result: str, kind: str) -> str:
    return r.apply(x, "{0}", result, kind)


@_meaning_of(rf"cvt(?:\.(r[nzmp]))?(\.ftz)?\.({FLOAT})\.({FLOAT}|[su]\d+)")
def _to_float(r: Registers, x: list[str], mode: str, ftz: str, result: str, kind: str) -> str:
    formula = "flush({0})" if ftz and "f32" in (result, kind) else "{0}"
    return _rounded(r.apply(x, formula, result, kind), mode)


@_meaning_of(rf"cvt\.(r[nzmp]i)(\.ftz)?\.({FLOAT}|[su]\d+)\.({FLOAT})")
def _to_whole(r: Registers, x: list[str], mode: str, ftz: str, result: str, kind: str) -> str:
    formula = f"__builtin_{TO_WHOLE[mode]}({'flush({0})' if ftz and kind == 'f32' else '{0}'})"
    if result[0] != "f":
        bits = width_of(result)
        if_nan = 1 << bits - 1 if kind == "f64" or bits == 64 else 0
        formula = f"saturate({formula}, {bits}, {int(result[0] == 's')}, {if_nan}ull)"
    return r.apply(x, formula, result, kind)


@_meaning_of(rf"(ld|st)(?:\.(global|shared|local|const|param))?(?:\.nc)?(?:\.v([24]))?\.({ANY})")
def _access(r: Registers, x: list[str], name: str, space: str, count: str, kind: str) -> str:
    values, address = x if name == "ld" else reversed(x)
    kind, parts = as_bits(kind), split_list(values.strip("{}"))
    if len(parts) != int(count or 1):
        raise UnsupportedError(f"vector {values}")
    moves = (
        r.write(part, kind, f"p[{i}]") if name == "ld" else f"p[{i}] = {r.read(part, kind)};"
        for i, part in enumerate(parts)
    )
    pointer = r.address(address, space, len(parts) * width_of(kind) // 8, writes=name == "st")
    return f"{{ {kind} *p = {pointer}; {' '.join(moves)} }}"


@_meaning_of(r"bra(?:\.uni)?")
def _branch(r: Registers, x: list[str]) -> str:
    return f"goto {x[0]};"


@_meaning_of(r"call(?:\.uni)?")
def _call(r: Registers, x: list[str]) -> str:
    (name,) = (operand for operand in x if not operand.startswith("("))
    arguments = (symbol(part) for operand in x if operand != name for part in split_list(operand[1:-1]))
    return f"{symbol(name)}({', '.join(arguments)});"


@_meaning_of("ret")
def _return(r: Registers, x: list[str]) -> str:
    return f"self->variable_count = outer_0; visit({RETURNED}); return;"


@_meaning_of(r"bar\.sync")
def _barrier(r: Registers, x: list[str]) -> str:
    if x != ["0"]:
        raise UnsupportedError(f"barrier {x}")
    return "barrier();"


@_meaning_of("trap")
def _trap(r: Registers, x: list[str]) -> str:
    return 'trap("trap instruction");'
