import json
import shutil
import subprocess

import networkx as nx
import pytest

from cisexact.render.dot import to_dot

NAMES = ['a" -> b; "', "ends in \\", r"\N \G \n", "<b>x</b>", "a:b", "node", "&amp; état", "x" * 20000]


@pytest.mark.skipif(not shutil.which("dot"), reason="Graphviz is not installed")
def test_graphviz_draws_names_as_they_are():
    chances = {"probability": 1, "target_probability": 1}
    graph = nx.DiGraph()
    graph.add_node(0, state=None, **chances)
    for node, name in enumerate(NAMES, 1):
        graph.add_node(node, state=name, **chances)
        graph.add_edge(0, node, action=name, reward=2, **chances)
    done = subprocess.run(["dot", "-Tjson"], input=to_dot(graph).encode(), capture_output=True, check=True)
    drawing = json.loads(done.stdout)

    def drawn(item):
        return "".join(step["text"] for step in item["_ldraw_"] if step["op"] == "T")

    assert [drawn(node) for node in drawing["objects"][1:]] == [f"{name}behavior 1target 1" for name in NAMES]
    assert [drawn(edge) for edge in drawing["edges"]] == [f"{name}, reward 2behavior 1target 1" for name in NAMES]
