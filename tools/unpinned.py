"""List the samplers' branches that no pinned draw takes: ``python -m tools.unpinned``.

Formulas choose with select, min and max, which gcov would count as one branch for all their callers. So it
measures a copy of the headers in which each call is a branch of its own. Some that it lists cannot be taken:
guards against invalid input, attempt limits, and the far side of a select that stands behind an any().
"""

import json
import re
import shutil
import subprocess
import tempfile
from collections import Counter
from pathlib import Path

from distlib.gpu.compiler import SOURCE_ROOT
from tests import frozen

AS_BRANCHES = """
inline bool taken() { return true; }
inline bool not_taken() { return false; }
template <class A, class B>
bool is_less(const A& a, const B& b) {
  if constexpr (__is_class(A) || __is_class(B)) return false; else return a < b;
}
#define select(which, ...) select((which) ? taken() : not_taken(), __VA_ARGS__)
#define min(a, b) (is_less(a, b) ? taken() : not_taken(), min(a, b))
#define max(a, b) (is_less(b, a) ? taken() : not_taken(), max(a, b))
"""
FORMULAS = ("distributions", "random", "special")


def coverage(folder: Path) -> list[dict]:
    """Run every pin, and return gcov's record of each file."""
    root = shutil.copytree(SOURCE_ROOT, folder / "distlib")
    for header in root.rglob("*.hpp"):
        text = re.sub(r"((?:inline|friend) [\w<>]+) (select|min|max)\(", r"\1 (\2)(", header.read_text())
        text = re.sub(r"std::(min|max)\(", r"(std::\1)(", text)
        text = re.sub(r"\bthrow [^;]+;", "__builtin_trap();", text)
        header.write_text(text + AS_BRANCHES * (header.name == "scalar_lanes.hpp"))
    # Otherwise every call would have a branch for an exception.
    program = frozen.build_draw(
        folder, "g++", "--coverage", "-fno-exceptions", "-DDISTLIB_TARGET=portable", root=root
    )
    for pin in frozen.pins():
        subprocess.run([program, *pin.arguments()], stdout=subprocess.DEVNULL, check=True)
    reports = subprocess.check_output(["gcov", "-bjt", *folder.glob("*.gcda")], cwd=folder).splitlines()
    return [file for report in reports for file in json.loads(report)["files"]]


def main() -> None:
    counts: Counter[tuple[str, int, str, int]] = Counter()
    with tempfile.TemporaryDirectory() as folder:
        for file in coverage(Path(folder)):
            header = file["file"].partition(f"{folder}/distlib/")[2]
            for line in file["lines"] if header.startswith(FORMULAS) else ():
                function = line.get("function_name", "")
                if re.search("is_valid|5lower|5upper", function):
                    continue
                # A template's instances count apart, as float32 and float64 must, unless each is a family's.
                instance = "" if header == "random/sampler.hpp" else function
                for side, branch in enumerate(line["branches"] or [line]):
                    counts[header, line["line_number"], instance, side] += branch["count"]
    missed = Counter(key[:2] for key, count in sorted(counts.items()) if not count)
    for (header, number), sides in missed.items():
        source = (SOURCE_ROOT / header).read_text().splitlines()[number - 1]
        print(f"{header}:{number}, {sides} missed: {source.strip()}")
    print(f"{len(counts) - missed.total()} of {len(counts)} branches and lines are taken by a pinned draw")


if __name__ == "__main__":
    main()
