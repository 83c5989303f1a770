"""The subpackages form layers, each of which imports only those below it."""

import ast
import inspect
import re

import pytest

from distlib import distributions
from distlib.dispatch.domains import FINITE, POSITIVE
from distlib.gpu.compiler import SOURCE_ROOT
from distlib.model.kernel_family import ContinuousFamily
from distlib.parameters.declaration import Parameter, family, parameter
from tests.helpers.families import FAMILIES

LAYERS = [
    {"_native"},
    {"core"},
    {"cpu", "gpu"},
    {"dispatch"},
    {"special"},
    {"random"},
    {"kernels", "parameters"},
    {"flat"},
    {"numerics"},
    {"model", "aggregate"},
    {"distributions"},
    {"derived"},
    {"finite"},
    {"multivariate"},
    {"optimization"},
    {"likelihood"},
    {"search"},
    {"fitting"},
    {"checking", "vector_fitting"},
    {"gradients", "distributed"},
    {"native"},
    {"torch", "jax", "numba"},
    {"pyro", "numpyro"},
]
HEIGHTS = {name: height for height, layer in enumerate(LAYERS) for name in layer}
# The files that must reach a higher folder. Those in Python do so within a function, or only for a type.
CLIMBS = {
    # The facade exports every public law.
    "distributions/__init__.py": {"derived", "multivariate"},
    # A fit's checks and plots, and the name that stored normal fits have.
    **{f"fitting/{name}.py": {"checking"} for name in ("__init__", "result", "source")},
    "fitting/vectors.py": {"vector_fitting"},
    # `fit`.
    "derived/mixture.py": {"fitting", "likelihood"},
    **{
        f"multivariate/{name}.py": {"fitting", "vector_fitting"}
        for name in ("categorical", "copula", "dirichlet", "empirical", "multinomial", "normal", "t")
    },
    # That, and the methods that give derived laws.
    "model/univariate.py": {"fitting", "likelihood", "derived"},
    **{f"model/{name}.py": {"derived"} for name in ("continuous", "discrete", "mixed")},
    # `permutation` and `choice`.
    "random/generator.py": {"multivariate"},
    # A truncation is a categorical or an empirical law, and pickles keep those in multivariate/.
    "finite/law.py": {"multivariate"},
    # It derives a child's key.
    "cpu/extension.cpp": {"random"},
    # The back ends' loops are templates over a sampler's steps.
    **{
        f"{name}.hpp": {"random"}
        for name in ("cpu/blocks", "cpu/rejection", "cpu/sample", "cpu/variates", "gpu/loops")
    },
}


def folders_in(nodes):
    names = [
        f"{node.module}.{alias.name}" if isinstance(node, ast.ImportFrom) else alias.name
        for node in nodes
        if isinstance(node, ast.Import | ast.ImportFrom)
        for alias in node.names
    ]
    return {name.split(".")[1] for name in names if name.startswith("distlib.")}


def not_below(path, folders):
    own = path.parent.name
    return {other for other in folders - {own} if HEIGHTS[other] >= HEIGHTS[own]}


def test_a_module_imports_only_lower_layers_when_it_loads():
    for path in SOURCE_ROOT.glob("*/*.py"):
        assert not not_below(path, folders_in(ast.parse(path.read_text()).body)), path


def test_only_the_listed_files_climb():
    found = {}
    for path in SOURCE_ROOT.glob("*/*.*"):
        if path.suffix == ".py":
            used = folders_in(ast.walk(ast.parse(path.read_text())))
        else:
            used = set(re.findall(r'#include "\.\./(\w+)/', path.read_text()))
        if higher := not_below(path, used):
            found[f"{path.parent.name}/{path.name}"] = higher
    assert found == CLIMBS


def test_the_facade_loads_only_what_is_asked_for(python):
    script = """
import sys
from distlib.distributions import GammaDistribution
print(*sorted(name for name in sys.modules if name.startswith("distlib.")))
"""
    loaded = [name.split(".")[1:] for name in python("-c", script).split()]
    assert [name for name in loaded if HEIGHTS[name[0]] >= HEIGHTS["distributions"]] == [
        ["distributions"],
        ["distributions", "gamma"],
    ]


def test_vars_of_the_facade_has_every_class_before_any_is_used(python):
    script = "from distlib import distributions as d; print(set(d.__all__) - set(vars(d)))"
    assert python("-c", script) == "set()\n"


def test_a_familys_module_is_an_attribute_before_it_is_imported(python):
    script = "from distlib import distributions as d; print(d.binomial.BinomialDistribution.__name__)"
    assert python("-c", script) == "BinomialDistribution\n"


def test_the_facade_gives_each_class_that_it_declares():
    block = next(x for x in ast.parse(inspect.getsource(distributions)).body if isinstance(x, ast.If))
    declared = {alias.name: node.module for node in block.body for alias in node.names}
    assert {name: getattr(distributions, name).__module__ for name in distributions.__all__} == declared
    assert set(declared) <= set(dir(distributions))
    with pytest.raises(AttributeError, match="no attribute 'Normal'"):
        _ = distributions.Normal


def test_the_back_ends_include_no_family():
    families = "|".join(row.snake_name for row in FAMILIES)
    for path in (*SOURCE_ROOT.glob("[cg]pu/*.*"), *SOURCE_ROOT.glob("core/*.*")):
        assert not re.search(rf"distributions[./]|\b({families})\.hpp", path.read_text()), path.name


def test_the_frameworks_name_no_univariate_family():
    families = "|".join(row.name for row in FAMILIES)
    for folder in "gradients", "torch", "jax", "pyro", "numpyro", "numba", "native":
        for path in SOURCE_ROOT.glob(f"{folder}/*.py"):
            assert not re.search(rf"\b({families})(Distribution|Family|\")", path.read_text()), path


def test_a_class_must_declare_its_structs_parameters_in_order():
    with pytest.raises(TypeError, match=r"declares \(sigma, mu\), but Normal has \(mu, sigma\)"):

        @family
        class Swapped(ContinuousFamily, law="Normal"):
            sigma: Parameter = parameter(POSITIVE)
            mu: Parameter = parameter(FINITE)


def test_a_framework_is_an_extra_that_is_imported_on_use(python):
    script = """
import importlib, sys
sys.modules.update(torch=None, jax=None, pyro=None, numpyro=None, numba=None)
import distlib.distributions, distlib.gradients.work
for name in "torch", "jax", "pyro", "numpyro", "numba":
    try:
        importlib.import_module(f"distlib.{name}")
    except ImportError as error:
        print(error)
"""
    assert re.findall(r"its \[(\w+)\] extra", python("-c", script)) == [
        "torch",
        "jax",
        "pyro",
        "numpyro",
        "numba",
    ]
