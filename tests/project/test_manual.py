"""The examples, which check their own answers, and every snippet in the docs."""

import doctest
import re
from pathlib import Path

import numpy as np
import pytest

from distlib import distributions, random
from distlib.derived import mixture

ROOT = Path(__file__).parents[2]
PAGES = {
    path.relative_to(ROOT).as_posix(): path.read_text()
    for path in (ROOT / "README.md", *sorted(ROOT.glob("docs/*.md")))
}
interop = pytest.mark.interop


@pytest.mark.parametrize(
    ("name", "size", "says"),
    [
        ("credit_portfolio", 100_000, "99.9% loss"),
        ("insurance_lines", 100_000, "99.5% aggregate loss"),
        ("wright_fisher", 2000, "identical"),
        ("epidemic", 2000, "times less variance"),
        ("thinning", 1000, "kept 0.2"),
        ("exact_tests", 5000, "-inf: distlib 0,"),
        ("claims", 20_000, "expected shortfall"),
        ("lifetimes", 2000, "still run"),
        ("genes", 200, "200 of 200 converged"),
        pytest.param("torch_training", 256, "identical", marks=interop),
        pytest.param("censored_regression", 2000, "are recovered", marks=interop),
        pytest.param("late_entry", 600, "are recovered", marks=interop),
        pytest.param("tau_leaping", 2000, "give identical cells", marks=interop),
        pytest.param("dask_reduction", 10**8, "100% Completed", marks=interop),
    ],
)
def test_examples(name, size, says, python):
    assert says in python(f"examples/{name}.py", size)


def test_each_example_is_in_the_manual():
    page = PAGES["docs/examples.md"]
    assert not [path.name for path in (ROOT / "examples").glob("*.py") if f"{path.name}`" not in page]


@pytest.mark.parametrize(
    "page",
    [
        pytest.param(
            page,
            marks=[interop]
            if page in ("docs/gradients.md", "docs/interop.md", "docs/loops.md", "docs/regression.md")
            else [],
        )
        for page, text in PAGES.items()
        if "```pycon" in text
    ],
)
# PyTorch's first use of its forward mode warns of its own code.
@pytest.mark.filterwarnings("ignore:`torch.jit.script` is deprecated")
def test_snippets(page):
    blocks = re.findall(r"```pycon\n(.*?)```", PAGES[page], re.DOTALL)
    test = doctest.DocTestParser().get_doctest("\n".join(blocks), {"__name__": "__main__"}, page, page, 0)
    failed, attempted = doctest.DocTestRunner(
        optionflags=doctest.ELLIPSIS | doctest.NORMALIZE_WHITESPACE
    ).run(test)
    assert attempted > failed == 0


def test_each_of_numpys_univariate_samplers_has_a_row_in_the_migration_table():
    others = {"bit_generator", "bytes", "choice", "dirichlet", "permutation", "permuted", "shuffle", "spawn"}
    names = {name for name in dir(np.random.Generator) if not name.startswith(("_", "multi"))} - others
    cells = [row.split("|")[3] for row in PAGES["docs/migrating.md"].splitlines() if row.startswith("| `")]
    assert len(names) > 30
    assert names <= set(re.findall(r"(\w+)\(", " ".join(cells)))


def test_no_page_has_unexecuted_python():
    assert not [page for page, text in PAGES.items() if "```python" in text]


@pytest.mark.parametrize("module", [distributions.binomial, mixture, random.generator])
def test_docstrings(module):
    failed, attempted = doctest.testmod(module)
    assert attempted > failed == 0
