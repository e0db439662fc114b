"""The manual's links and tables, and the examples and messages in the package."""

import ast
import doctest
import re
from urllib.parse import unquote

import mindspore
import ml_dtypes
import numpy as np
import pytest

import ms_cast_v3
from simulator.build import REPOSITORY

PAGES = sorted([*REPOSITORY.glob("*.md"), *REPOSITORY.glob("docs/*.md")])
SOURCES = sorted((REPOSITORY / "ms_cast_v3").rglob("*.py"))


def read(path):
    return (REPOSITORY / path).read_text(encoding="utf-8")


def prose(page):
    return re.sub(r"^```.*?^```$", "", read(page), flags=re.MULTILINE | re.DOTALL)


def anchors(page):
    headings = re.findall(r"^#+ (.*)", prose(page), re.MULTILINE)
    return {re.sub(r"[^\w\- ]", "", heading.lower()).replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for link in re.findall(r"\]\((?!https?:)([^)\s]+)\)", prose(page)):
        path, _, anchor = unquote(link).partition("#")
        target = page.parent / path if path else page
        assert target.exists(), link
        assert not anchor or anchor in anchors(target), link


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_named_files_exist(page):
    folders = "benchmarks|examples|ms_cast_v3|op_[a-z]+|scripts|simulator|tests"
    for path in re.findall(rf"(?<![\w/.])(?:{folders})/[\w/]+\.(?:py|h|cpp|sh|yaml)\b", read(page)):
        assert (REPOSITORY / path).exists(), path


def test_the_readme_lists_every_page():
    assert all(f"(docs/{page.name}" in read("README.md") for page in PAGES if "docs" in page.parts)


def test_the_table_of_floats():
    rows = re.findall(r"^\| (b?float\w+) \| (.*) \| (yes|no) \|$", read("docs/reference.md"), re.M)
    assert len(rows) == 6
    for name, figures, infinity in rows:
        kind = np.dtype(getattr(ml_dtypes, name, name))
        info = ml_dtypes.finfo(kind)
        exact = [info.nmant + 1, info.max, info.smallest_normal, info.smallest_subnormal]
        stated = [float(each.replace("1.8e+308", "1.797e308")) for each in figures.split(" | ")]
        assert stated == pytest.approx(list(map(float, exact)), rel=0.005, abs=0)
        assert np.isinf(np.float32([np.inf]).astype(kind).astype(np.float32)) == (infinity == "yes")


def test_no_message_names_a_file_that_the_wheel_lacks():
    for source in SOURCES:
        tree = ast.parse(read(source))
        docstrings = {node.value for node in ast.walk(tree) if isinstance(node, ast.Expr)}
        for node in ast.walk(tree):
            if isinstance(node, ast.Constant) and node not in docstrings:
                lacking = r"\b(docs|scripts|examples|benchmarks)/\w|setup\.py"
                assert not re.search(lacking, str(node.value)), f"{source}:{node.lineno}"


@pytest.mark.parametrize(
    "source", [each for each in SOURCES if ">>>" in read(each)], ids=lambda each: each.stem
)
def test_docstring_examples(source, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    names = {name: getattr(ms_cast_v3, name) for name in ms_cast_v3.__all__}
    names |= {name: getattr(mindspore, name) for name in ("Tensor", "nn", "ops")}
    names |= {"mindspore": mindspore, "ms_cast_v3": ms_cast_v3, "np": np}
    runner = doctest.DocTestRunner(verbose=False, optionflags=doctest.NORMALIZE_WHITESPACE)
    for node in ast.walk(ast.parse(read(source))):
        if isinstance(node, (ast.ClassDef, ast.FunctionDef)) and (text := ast.get_docstring(node)):
            runner.run(doctest.DocTestParser().get_doctest(text, names, node.name, str(source), 0))
    assert runner.tries > 0
    assert runner.failures == 0
