"""Puts measured tables and charts into the manual."""

import re
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

DOCS = Path(__file__).parent.parent / "docs"


def line(cells: Sequence[object]) -> str:
    """Return a row of a Markdown table."""
    return "| " + " | ".join(map(str, cells)) + " |"


def table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> str:
    """Return a Markdown table."""
    return "\n".join(map(line, (header, ["---"] * len(header), *rows)))


def publish(page: str, name: str, text: str, *, write: bool) -> None:
    """Print the text, and if `write` put it between the page's ``<!-- name -->`` and ``<!-- end -->``."""
    print(f"\n## {name}\n\n{text}", flush=True)
    if write:
        path = DOCS / page
        pattern = re.compile(rf"(<!-- {name} -->\n).*?(?=<!-- end -->)", re.DOTALL)
        replaced, count = pattern.subn(lambda found: f"{found[1]}\n{text}\n\n", path.read_text())
        if count != 1:
            raise ValueError(f"{page} has {count} places for {name!r}")
        path.write_text(replaced)


def save(figure: Any, name: str) -> None:
    """Write a matplotlib figure to the manual's images."""
    figure.savefig(DOCS / "images" / f"{name}.png", dpi=100, bbox_inches="tight", metadata={"Software": None})
