"""The manual's Node example runs. test_docs.py runs its Python, and tests/viz its web page."""

from exports import example, run_node


def test_the_node_example(tmp_path):
    code, output = example("js", tmp_path)
    (tmp_path / "example.mjs").write_text(code, "utf-8")
    assert run_node("example.mjs", cwd=tmp_path) == output
