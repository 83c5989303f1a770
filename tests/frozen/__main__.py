"""Pin the table's samplers that have no digest yet: ``python -m tests.frozen``. No digest ever changes."""

import json

from tests import frozen
from tests.helpers.atoms import ATOM_LAWS, atom_digest
from tests.helpers.choices import CHOICES, choice_digest
from tests.helpers.derived import DERIVED
from tests.helpers.families import FAMILIES
from tests.helpers.table_laws import TABLE_LAWS, table_digest
from tests.helpers.vectors import VECTOR_LAWS

pinned = [list(frozen.Pin(*row).completed()[:3]) for row in frozen.rows("digests.jsonl")]
with (frozen.FOLDER / "digests.jsonl").open("a") as file:
    for family in FAMILIES:
        for index, parameters in enumerate(family.samplers):
            floats = ["float64", "float32", "float16", "bfloat16"][: 2 if index else 4]
            for dtype in ["int64"] if family.is_discrete else floats:
                if (row := [family.name, list(parameters), dtype]) not in pinned:
                    print(json.dumps([*row, frozen.Pin(*row, "").current_digest()]), file=file)

pinned = [row[0] for row in frozen.rows("tables.jsonl")]
with (frozen.FOLDER / "tables.jsonl").open("a") as file:
    for name in TABLE_LAWS:
        if name not in pinned:
            print(json.dumps([name, table_digest(name)]), file=file)

pinned = [row[:2] for row in frozen.rows("derived.jsonl")]
with (frozen.FOLDER / "derived.jsonl").open("a") as file:
    for law in DERIVED:
        for parameters in law.samplers:
            if (row := [law.name, list(parameters)]) not in pinned:
                print(json.dumps([*row, frozen.derived_digest(law, parameters)]), file=file)

pinned = [row[:2] for row in frozen.rows("vectors.jsonl")]
with (frozen.FOLDER / "vectors.jsonl").open("a") as file:
    for law in VECTOR_LAWS:
        for index in range(len(law.rows)):
            if (row := [law.name, index]) not in pinned:
                print(json.dumps([*row, frozen.vector_digest(law, index)]), file=file)

pinned = [row[0] for row in frozen.rows("choices.jsonl")]
with (frozen.FOLDER / "choices.jsonl").open("a") as file:
    for name in CHOICES:
        if name not in pinned:
            print(json.dumps([name, choice_digest(name)]), file=file)

pinned = [row[0] for row in frozen.rows("atoms.jsonl")]
with (frozen.FOLDER / "atoms.jsonl").open("a") as file:
    for name in ATOM_LAWS:
        if name not in pinned:
            print(json.dumps([name, atom_digest(name)]), file=file)
