"""Static checks of every error that the package constructs."""

import ast
import re
from pathlib import Path
from string import Formatter

import pytest

import dman
from dman.cli.error_hints import HINTS

PACKAGE_DIRECTORY = Path(dman.__file__).parent
# These build or display command lines, so their strings contain flags.
COMMAND_LINE_PACKAGES = ("cli/", "benchmark/", "ui/")


@pytest.fixture(scope="module")
def nodes():
    """Every AST node in the package, with its module's relative path."""
    return [
        (path.relative_to(PACKAGE_DIRECTORY).as_posix(), node)
        for path in PACKAGE_DIRECTORY.rglob("*.py")
        for node in ast.walk(ast.parse(path.read_text(encoding="utf-8")))
    ]


@pytest.fixture(scope="module")
def error_calls(nodes):
    """Every call of `DmanError` or of a subclass, with its module's relative path."""
    base_names = {
        node.name: {ast.unparse(base) for base in node.bases}
        for _, node in nodes
        if isinstance(node, ast.ClassDef)
    }
    error_names = {"DmanError"}
    while added := {name for name in base_names if base_names[name] & error_names} - error_names:
        error_names |= added
    calls = [
        (path, node)
        for path, node in nodes
        if isinstance(node, ast.Call) and ast.unparse(node.func) in {*error_names, "self.error"}
    ]
    assert calls
    return calls


def get_keywords(call):
    return {keyword.arg: keyword.value for keyword in call.keywords}


def has_flag(node):
    return isinstance(node, ast.Constant) and re.search(r"(?<![\w(-])--[a-z]", str(node.value))


def test_errors_have_a_code(error_calls):
    missing = [
        f"{path}:{call.lineno}" for path, call in error_calls if "code" not in get_keywords(call)
    ]
    assert missing == []


def test_errors_outside_the_cli_name_no_flag(error_calls):
    locations = [
        f"{path}:{call.lineno}"
        for path, call in error_calls
        if not path.startswith("cli/") and any(map(has_flag, ast.walk(call)))
    ]
    assert locations == []


def test_library_strings_name_no_flag(nodes):
    """A message can be built outside the call that raises it."""
    docstrings = {id(node.value) for _, node in nodes if isinstance(node, ast.Expr)}
    locations = [
        f"{path}:{node.lineno}"
        for path, node in nodes
        if not path.startswith(COMMAND_LINE_PACKAGES)
        and id(node) not in docstrings
        and has_flag(node)
    ]
    assert locations == []


@pytest.mark.parametrize("code", HINTS)
def test_hints_match_an_error_and_its_parameters(nodes, error_calls, code):
    """An error whose code is a variable matches every code that its module contains."""
    paths = {path for path, node in nodes if isinstance(node, ast.Constant) and node.value == code}
    keywords = [get_keywords(call) for path, call in error_calls if path in paths]
    matches = [names for names in keywords if getattr(names.get("code"), "value", code) == code]
    placeholders = {name for _, name, _, _ in Formatter().parse(HINTS[code]) if name}
    assert matches
    assert all(placeholders <= names.keys() for names in matches)
