"""No module imports itself by way of others, be it inside a function or only for its annotations."""

import ast
from graphlib import CycleError, TopologicalSorter
from pathlib import Path

import pytest

import photelm


def import_graph(package):
    files = {
        ".".join(path.relative_to(package.parent).with_suffix("").parts).removesuffix(".__init__"): path
        for path in package.rglob("*.py")
    }
    graph = {name: set() for name in files}
    for name, path in files.items():
        for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
            if isinstance(node, ast.ImportFrom) and node.module in files:
                inner = (f"{node.module}.{own.name}" for own in node.names)
                graph[name] |= {own if own in files else node.module for own in inner}
    return graph


def test_there_are_no_circles():
    graph = import_graph(Path(photelm.__file__).parent)
    assert len(list(TopologicalSorter(graph).static_order())) == len(graph) > 300


def test_the_scan_finds_a_circle_inside_a_function(tmp_path):
    (tmp_path / "a.py").write_text(f"from {tmp_path.name}.b import f")
    (tmp_path / "b.py").write_text(f"def f():\n    from {tmp_path.name}.a import f")
    with pytest.raises(CycleError):
        TopologicalSorter(import_graph(tmp_path)).prepare()
