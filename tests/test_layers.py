"""Imports run one way, down the table in docs/architecture.md."""

import ast
from pathlib import Path

import stream_skel

PACKAGE = Path(stream_skel.__file__).parent
LAYERS = (
    *("errors", "jit", "storage", "simulation"),
    *("skeleton", "clustering", "policy", "model", "readings", "files", "pipeline"),
    *("evaluation", "monitoring", "service", "kafka", "console", "cli"),
)


def imported_layers(path):
    """Imports inside functions count too. The top package's own names count as `stream_skel`."""
    for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
        if isinstance(node, ast.Import | ast.ImportFrom):
            assert not getattr(node, "level", 0), f"{path} has a relative import"
            for alias in node.names:
                top, *below = f"{getattr(node, 'module', '')}.{alias.name}".strip(".").split(".")
                if top == "stream_skel":
                    yield below[0] if below and below[0] in LAYERS else top


def test_each_layer_imports_only_from_those_before_it():
    uses = {}
    for path in PACKAGE.rglob("*.py"):
        layer = path.relative_to(PACKAGE).parts[0].removesuffix(".py")
        if not layer.startswith("__"):
            uses.setdefault(layer, set()).update(imported_layers(path))
    assert set(uses) <= set(LAYERS)
    assert "pipeline" in uses["cli"]
    upward = {name: used - set(LAYERS[: LAYERS.index(name) + 1]) for name, used in uses.items()}
    assert not any(upward.values()), upward
