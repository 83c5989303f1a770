"""A stored result of the oracle must never stand in for another."""

import inspect
import math
from pathlib import Path

import pytest

from tests.helpers import references
from tests.helpers.families import BY_NAME, FAMILIES

NORMAL = BY_NAME["Normal"]


@pytest.fixture
def oracle(tmp_path, monkeypatch):
    """A stored function that lists its calls, and whose results for 0 to 199 are in the files."""

    @references.stored
    def twice(family, x):
        twice.calls.append(x)
        return 2 * x + twice.fault, math.inf

    twice.calls, twice.fault, twice.source = [], 0, tmp_path / "oracle.py"
    twice.source.write_text("first")
    monkeypatch.setattr(references, "FOLDER", tmp_path / "references")
    monkeypatch.setattr(references, "sources", lambda: [twice.source])
    monkeypatch.setattr(references, "computed", {})
    # Without its cache, so that each look-up is as in a new process.
    monkeypatch.setattr(references, "_read", references._read.__wrapped__)
    for x in range(200):
        twice(NORMAL, x)
    references.save()
    references.computed.clear()
    twice.calls.clear()
    return twice


def test_a_few_are_computed_again_and_must_agree(oracle):
    assert [oracle(NORMAL, x) for x in range(200)] == [[2 * x, math.inf] for x in range(200)]
    assert 0 < len(oracle.calls) < 20
    oracle.fault = 1e-3
    with pytest.raises(AssertionError, match=r"the stored Normal \w+ is wrong"):
        oracle(NORMAL, oracle.calls[0])


@pytest.mark.parametrize(
    ("family", "x"),
    [
        (NORMAL, math.nextafter(1, 2)),
        (BY_NAME["Gamma"], 1),
        (NORMAL._replace(bound=0.5), 1),
        (NORMAL._replace(oracle=math.exp), 1),
    ],
    ids=["argument", "family", "bound", "formulas"],
)
def test_another_question_is_computed(oracle, family, x):
    oracle.fault = 5
    assert oracle(family, x)[0] == 2 * x + 5


def test_an_edit_of_the_oracle_voids_them_all(oracle):
    oracle.source.write_text("second")
    oracle.fault = 5
    assert oracle(NORMAL, 1)[0] == 7
    references.save()
    assert [oracle(NORMAL, x)[0] for x in range(200)] == [2 * x + 5 for x in range(200)]


def test_the_oracles_text_has_every_familys_formulas():
    formulas = [x for family in FAMILIES for x in (family.oracle, family.summaries) if x]
    files = {Path(inspect.getfile(inspect.unwrap(formula))) for formula in formulas}
    files |= {references.HERE / "oracle" / f"{name}.py" for name in ("laws", "summaries", "incomplete")}
    assert files <= set(references.sources())
