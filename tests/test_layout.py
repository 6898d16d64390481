"""The layout that CONTRIBUTING.md maps. Imports inside functions count too."""

import ast
import re
from functools import cache
from graphlib import TopologicalSorter
from pathlib import Path

PACKAGE = Path(__file__).parents[1] / "keras_water"
ROWS = [
    {""},
    {"files"},
    {"runtime"},
    {"scenes", "video", "signing"},
    {"data"},
    {"evaluation"},
    {"losses"},
    {"metrics"},
    {"layers"},
    {"models"},
    {"export", "explain"},
    {"training"},
    {"teaching"},
    {"tasks"},
    {"page"},
    {"cli"},
]
KERAS_FOLDERS = {"losses", "metrics", "layers", "models", "export", "explain", "training"}
HEAVY = {"keras", "tensorflow", "jax", "tensorflow_datasets"}
FILES = {
    ".".join(path.relative_to(PACKAGE.parent).with_suffix("").parts).removesuffix(".__init__"): path
    for path in PACKAGE.rglob("*.py")
    if path.name != "__main__.py"
}


def folder_of(module):
    parts = FILES[module].relative_to(PACKAGE).parts
    return parts[0] if len(parts) > 1 else ""


def imports(module, deferred=True):
    tree = ast.parse(FILES[module].read_text())
    found = set()
    for node in ast.walk(tree) if deferred else tree.body:
        if isinstance(node, ast.Import):
            found |= {alias.name for alias in node.names}
        elif isinstance(node, ast.ImportFrom):
            assert not node.level, f"{module}: a relative import"
            names = (f"{node.module}.{alias.name}" for alias in node.names)
            found |= {name if name in FILES else node.module for name in names}
    return found


def test_a_folder_imports_only_from_the_rows_above_its_own():
    row = {folder: number for number, folders in enumerate(ROWS) for folder in folders}
    wrong = [
        (module, other)
        for module in FILES
        for other in imports(module) & FILES.keys()
        if folder_of(other) != folder_of(module) and row[folder_of(other)] >= row[folder_of(module)]
    ]
    assert not wrong


def test_only_the_command_line_goes_through_the_public_names():
    through = {
        m
        for m, path in FILES.items()
        if re.search("^ *import keras_water( |$)", path.read_text(), re.M)
    }
    assert {folder_of(module) for module in through - {"keras_water"}} == {"cli"}


def test_no_files_import_each_other_in_a_circle():
    graph = {module: imports(module) & FILES.keys() for module in FILES}
    assert len(list(TopologicalSorter(graph).static_order())) == len(FILES)


def test_no_other_folder_loads_keras_when_it_is_imported():
    @cache
    def loads_keras(module):
        first = imports(module, deferred=False)
        return any(name.split(".")[0] in HEAVY for name in first) or any(
            map(loads_keras, first & FILES.keys())
        )

    light = [module for module in FILES if folder_of(module) not in KERAS_FOLDERS]
    assert list(filter(loads_keras, light)) == ["keras_water.data.tfds"]
