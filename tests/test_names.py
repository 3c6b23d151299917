"""One name stands for one thing."""

import ast
import re
from collections import defaultdict
from pathlib import Path

ROOT = Path(__file__).parents[1]


def type_names(module):
    """Its classes and type aliases."""
    for node in ast.parse(module.read_bytes()).body:
        if isinstance(node, ast.ClassDef):
            yield node.name
        elif isinstance(node, ast.Assign):
            yield from (name for name in map(ast.unparse, node.targets) if re.fullmatch(r"[A-Z][a-z]\w*", name))


def test_no_public_type_name_is_defined_twice():
    places = defaultdict(list)
    for module in (*ROOT.glob("tracker/**/*.py"), *ROOT.glob("apps/**/*.py")):
        for name in type_names(module):
            places[name].append(module.relative_to(ROOT).as_posix())
    assert "Tracker" in places
    assert {name: modules for name, modules in places.items() if len(modules) > 1 and name[0] != "_"} == {}
