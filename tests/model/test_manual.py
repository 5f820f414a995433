import doctest
from pathlib import Path


def test_the_manuals_examples(tmp_path, monkeypatch):
    page = (Path(__file__).parents[2] / "docs" / "python.md").read_text().replace("```", "\n")
    monkeypatch.chdir(tmp_path)
    examples = doctest.DocTestParser().get_doctest(page, {}, "python.md", None, 0)
    failed, tried = doctest.DocTestRunner().run(examples)
    assert tried and not failed
