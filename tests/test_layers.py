"""The subpackages form layers, each of which imports only those below it."""

import ast
import re

import pytest

from distlib.dispatch.domains import FINITE, POSITIVE
from distlib.gpu.compiler import SOURCE_ROOT
from distlib.model.kernel_family import ContinuousFamily
from distlib.parameters.declaration import Parameter, family, parameter
from tests.families import FAMILIES

LAYERS = [
    {"_native"},
    {"core"},
    {"cpu", "gpu"},
    {"dispatch"},
    {"random", "special"},
    {"model"},
    {"derived"},
    {"multivariate"},
    {"fitting"},
    {"distributions", "distributed"},
    {"gradients"},
    {"torch", "jax"},
]
HEIGHTS = {name: height for height, layer in enumerate(LAYERS) for name in layer}


@pytest.mark.parametrize("folder", sorted(path.parent.name for path in SOURCE_ROOT.glob("*/__init__.py")))
def test_a_module_imports_only_lower_layers_when_it_loads(folder):
    for path in (SOURCE_ROOT / folder).glob("*.py"):
        imports = (node for node in ast.parse(path.read_text()).body if isinstance(node, ast.ImportFrom))
        names = [f"{node.module}.{alias.name}".split(".") for node in imports for alias in node.names]
        used = {name[1] for name in names if name[0] == "distlib"} - {folder}
        assert all(HEIGHTS[other] < HEIGHTS[folder] for other in used), (path.name, used)


def test_the_back_ends_include_no_family():
    families = "|".join(row.snake_name for row in FAMILIES)
    for path in (*SOURCE_ROOT.glob("[cg]pu/*.*"), *SOURCE_ROOT.glob("core/*.*")):
        assert not re.search(rf"distributions[./]|\b({families})\.hpp", path.read_text()), path.name


def test_a_class_must_declare_its_structs_parameters_in_order():
    with pytest.raises(TypeError, match=r"declares \(sigma, mu\), but Normal has \(mu, sigma\)"):

        @family
        class Swapped(ContinuousFamily, law="Normal"):
            sigma: Parameter = parameter(POSITIVE)
            mu: Parameter = parameter(FINITE)


def test_a_framework_is_an_extra_that_is_imported_on_use(python):
    script = """
import importlib, sys
sys.modules.update(torch=None, jax=None)
import distlib.distributions, distlib.gradients.calls
for name in "torch", "jax":
    try:
        importlib.import_module(f"distlib.{name}")
    except ImportError as error:
        print(error)
"""
    assert re.findall(r"its \[(\w+)\] extra", python("-c", script)) == ["torch", "jax"]
