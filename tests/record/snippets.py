"""The snippets of docs/recording.md, as written and with one mistake put in."""

import ast
import re

from tests.shared import ROOT

PAGE = (ROOT / "docs" / "recording.md").read_text(encoding="utf-8")
SNIPPETS = dict(re.findall(r'^```python title="(.+?)"\n(.*?)^```', PAGE, re.DOTALL | re.MULTILINE))


def as_written(source):
    return source


def without_check(source):
    return _without(source, "record.policy_check(")


def ignoring_denial(source):
    return _without(source, "if verdict == 'deny':")


def _without(source, beginning):
    class Remover(ast.NodeTransformer):
        def visit(self, node):
            unwanted = isinstance(node, ast.stmt) and ast.unparse(node).startswith(beginning)
            return ast.Pass() if unwanted else self.generic_visit(node)

    changed = ast.unparse(Remover().visit(ast.parse(source)))
    assert changed != ast.unparse(ast.parse(source))
    return changed
