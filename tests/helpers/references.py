"""Keeps the oracle's slow results in tests/references, which ``make references`` writes.

A result is used only for the very arguments, and the very text of the oracle, that gave it. Any other is
computed, so a missing or stale one costs time and hides nothing.
"""

import ast
import functools
import hashlib
import json
from pathlib import Path

import numpy as np

HERE = Path(__file__).parent
FOLDER = HERE.parent / "references"
SPOT_CHECKED = 1 / 32
"""The share of the stored results that are computed all the same, and compared."""

computed = {}
"""The results that were not stored, by their function's name and then their key."""


def stored(function):
    """Store a function of the oracle. It takes a family, plain data and arrays, and gives numbers."""

    @functools.wraps(function)
    def look_up(family, *arguments):
        # A row's parameters come as arguments, so that adding some leaves the other results valid.
        formulas = [getattr(getattr(family, x, None), "__name__", None) for x in ("oracle", "summaries")]
        row = family.name, family.bound, family.is_discrete, family.parameter_names, formulas
        digest = _digest(json.dumps([row, arguments], default=lambda x: x.tolist()))
        key, known = f"{family.name} {digest}", _read(function.__name__)
        if key in known and int(digest, 16) >= SPOT_CHECKED * 16 ** len(digest):
            return known[key]
        result = np.array(function(family, *arguments), float).tolist()
        if key not in known:
            computed.setdefault(function.__name__, {})[key] = result
        else:
            np.testing.assert_allclose(known[key], result, 1e-8, 1e-20, err_msg=f"the stored {key} is wrong")
        return result

    return look_up


def save():
    """Add what was computed to the files, and drop what another text of the oracle gave."""
    names = {*computed, *(path.stem for path in FOLDER.glob("*.jsonl"))}
    tables = {name: _read(name) | computed.get(name, {}) for name in names}
    FOLDER.mkdir(exist_ok=True)
    for name, table in tables.items():
        lines = (json.dumps(row, separators=(",", ":")) + "\n" for row in sorted(table.items()))
        (FOLDER / f"{name}.jsonl").write_text("".join(lines))
    (FOLDER / "oracle.txt").write_text(_oracle_digest())


@functools.cache
def _read(name):
    path = FOLDER / f"{name}.jsonl"
    if not path.exists() or (FOLDER / "oracle.txt").read_text() != _oracle_digest():
        return {}
    return dict(map(json.loads, path.read_text().splitlines()))


@functools.cache
def sources():
    """Return the files of the oracle that stored functions reach, and those that make a row's exact law."""
    builders = {HERE / "derived.py", HERE / "rows/__init__.py"}
    pending = [
        *builders,
        *(path for path in HERE.glob("oracle/*.py") if "@stored" in path.read_text("utf-8")),
    ]
    reached = set()
    while pending:
        if (path := pending.pop()) in reached or not path.exists():
            continue
        reached.add(path)
        for node in ast.walk(ast.parse(path.read_bytes())):
            if isinstance(node, ast.ImportFrom) and node.module.startswith("tests."):
                module = HERE.parents[1].joinpath(*node.module.split("."))
                pending += [module.with_suffix(".py"), *(module / f"{x.name}.py" for x in node.names)]
    return sorted(builders | {path for path in reached if path.parent.name == "oracle"})


def _oracle_digest():
    return _digest("".join(path.read_text("utf-8") for path in sources())) + "\n"


def _digest(text):
    return hashlib.sha256(text.encode()).hexdigest()[:12]
