"""Write the one header that users' programs include: ``python tools/public_header.py PATH``.

The build runs this, before the package can be imported. It joins the families' headers into
distlib/native/distlib.hpp.in, and marks each function as one for the host and for a GPU. The package's own
kernels leave that to an option of NVRTC's, which nvcc lacks, and which would reach a user's functions too.
"""

import re
import sys
from collections.abc import Iterator
from pathlib import Path

ROOT = Path(__file__).parent.parent / "distlib"
EXPORT = re.compile(r"^DISTLIB_EXPORT_LAW\((\w+), (.+)\);", re.MULTILINE)
# An export takes its function's address, for which NVRTC would compile it into every user's kernel.
LEFT_OUT = re.compile(r" *//.*|^(#pragma once|#include <|DISTLIB_EXPORT_).*\n", re.MULTILINE)
TOKEN = re.compile(r'^ *#(?:.*\\\n)*.*|"(?:\\.|[^"])*"|\d[\w.]*|\w+|::|\S', re.MULTILINE)
CLOSERS = {"(": ")", "[": "]", "{": "}", "<": ">"}
# These are followed by parentheses that hold no function's arguments.
OPERATORS = {"__attribute__", "alignas", "decltype", "sizeof"}
# A name, after whatever could hold something that looks like one.
NAME = re.compile(r'//.*|".*?"|#(?:include|pragma).*|#\w+|(?:std|\s)::\w+|\b(?:\d[\w.]*|_\w+|(?P<name>\w+))')
LANGUAGE = """
alignas alignof asm auto bool break case char class const constexpr continue decltype default defined delete
do double else enum explicit extern false float for friend if inline int long mutable namespace noexcept
nullptr operator private protected public reinterpret_cast return short signed sizeof static static_assert
static_cast struct switch template this true typename union unsigned using void volatile while
always_inline cold flatten noinline stderr FE_DFL_ENV FE_TONEAREST
"""
INTERFACE = """
Generator key position advance child is_valid sample sample_at pdf logpdf cdf logcdf sf logsf ppf isf
"""
KEPT = {*LANGUAGE.split(), *INTERFACE.split()}


def joined(header: Path, seen: set[Path]) -> str:
    """Return a header's private code, with that of the headers which it is the first to include."""
    if (header := header.resolve()) in seen:
        return ""
    seen.add(header)
    text = LEFT_OUT.sub("", header.read_text())
    text = re.sub(r"(distlib::)?DISTLIB_TARGET|(?<=namespace )distlib\b", "distlib_private", text)
    return re.sub(r'#include "(.+)"', lambda name: joined(header.parent / name[1], seen), text)


def past_group(tokens: list[str], at: int) -> int:
    """Return the index after the bracket that closes the one at this index."""
    opener, at = tokens[at], at + 1
    while tokens[at] != CLOSERS[opener]:
        is_nested = tokens[at] in ("(", "[", "{") or tokens[at] == opener
        at = past_group(tokens, at) if is_nested else at + 1
    return at + 1


def next_of(tokens: list[str], at: int, wanted: tuple[str, ...]) -> int:
    """Return the index of the next of these tokens that is in no brackets."""
    while tokens[at] not in wanted:
        at += tokens[at] in OPERATORS
        at = past_group(tokens, at) if tokens[at] in ("(", "[", "{") else at + 1
    return at


def marks(tokens: list[str]) -> Iterator[tuple[int, str]]:
    """Yield the first token of each function and of each table, with the mark that CUDA needs there."""
    at, scopes = 0, []
    while at < len(tokens):
        first = tokens[at]
        if first.lstrip().startswith("#") or first in ("public", "private", "protected", ":", ";"):
            at += 1
        elif first == "}":
            at, _ = at + 1, scopes.pop()
        elif first == "template":
            at = past_group(tokens, at + 1)
        elif first in ("namespace", "struct", "class", "union"):
            at = next_of(tokens, at, ("{", ";")) + 1
            scopes += [first] * (tokens[at - 1] == "{")
        elif first in ("using", "enum", "static_assert"):
            at = next_of(tokens, at, (";",))
        elif tokens[stop := next_of(tokens, at, ("(", "operator", "=", "{", ";"))] in ("(", "operator"):
            end = next_of(tokens, stop, ("{", ";"))
            if tokens[end - 1] not in ("default", "delete"):
                yield at, "DISTLIB_ANYWHERE"
            # Braces may set a constructor's members before its body.
            while tokens[end] == "{" and tokens[end := past_group(tokens, end)] in (",", "{"):
                end = next_of(tokens, end, ("{",))
            at = end
        else:
            # A plain number is an immediate, but an array or a struct is read through its address.
            if scopes[-1] == "namespace" and (tokens[stop] == "{" or tokens[stop + 1] == "{"):
                yield at, "DISTLIB_ON_DEVICE"
            at = next_of(tokens, stop, (";",))


def for_both_devices(text: str) -> str:
    text = re.sub("^DISTLIB_TABLE", "constexpr", text, flags=re.MULTILINE)
    found = list(TOKEN.finditer(text))
    pieces, done = [], 0
    for index, mark in marks([token[0] for token in found]):
        pieces += text[done : (done := found[index].start())], f"{mark} "
    return "".join(pieces) + text[done:]


def disguised(text: str) -> str:
    """Give each private name a suffix, so that no user's macro has it. NVRTC cannot set macros aside."""

    def renamed(found: re.Match[str]) -> str:
        name = found["name"]
        return (
            f"{name}_dl" if name and name not in KEPT and not name.lower().startswith("distlib") else found[0]
        )

    return NAME.sub(renamed, text)


def public_class(header: Path) -> str:
    """Return a family's class, under the short name in its Python file, unless a user's macro has that."""
    ((law, names),) = EXPORT.findall(header.read_text())
    short = re.search(rf'law="{law}",\s+name="(\w+)"', header.with_suffix(".py").read_text())
    name = short[1] if short else law
    arguments = ", ".join(f"Given {x}" for x in names.split(", "))
    base, constructor = map(disguised, (f"Law<distlib_private::{law}>", f"({arguments}) : Law({names}) {{}}"))
    declaration = f"struct {name} : {base} {{\n  DISTLIB_ANYWHERE explicit {name}{constructor}\n}};"
    return f"#ifndef {name}\n{declaration}\n#endif"


def public_header() -> str:
    families = [path for path in sorted(ROOT.glob("*/*.hpp")) if EXPORT.search(path.read_text())]
    seen = {(ROOT / "core/packed_lanes.hpp").resolve()}
    headers = ROOT / "native/members.hpp", ROOT / "random/child.hpp", *families
    formulas = re.sub(r"\n{3,}", "\n\n", "".join(joined(header, seen) for header in headers))
    text = (ROOT / "native/distlib.hpp.in").read_text()
    text = text.replace("// @formulas", for_both_devices(formulas))
    text = text.replace("// @mode", joined(ROOT / "cpu/mode.hpp", seen))
    text = disguised(text).replace("// @families", "\n".join(map(public_class, families)))
    return text + "".join(f"#undef {name}\n" for name in sorted(set(re.findall(r"#define (\w+)", text))))


if __name__ == "__main__":
    Path(sys.argv[1]).write_text(public_header())
