"""Writes Python source code, in which user text appears only in strings and comments."""

import ast
import json
import textwrap
from collections.abc import Mapping, Sequence
from functools import cache

import numpy as np

from core import paths
from core.export.context import format_single_line

MAX_LINE_LENGTH = 96
_MODULES = ("bisect", "datetime", "json", "math", "numbers", "re", "unicodedata")


def write_literal(value: object) -> str:
    """Return a Python expression for `value`: a scalar, array, mapping, list or tuple."""
    if isinstance(value, np.ndarray | np.generic):
        value = value.tolist()
    if isinstance(value, str):
        return json.dumps(value, ensure_ascii=False) if value.isprintable() else repr(value)
    if isinstance(value, float):
        return repr(value + 0.0).replace("inf", "math.inf").replace("nan", "math.nan")
    if isinstance(value, Mapping):
        return write_sequence(
            "{",
            [f"{write_literal(key)}: {write_literal(item)}" for key, item in value.items()],
            "}",
        )
    if isinstance(value, list):
        return write_sequence("[", [write_literal(item) for item in value], "]")
    if isinstance(value, tuple):
        return write_sequence(
            "(", [write_literal(item) for item in value], ",)" if len(value) == 1 else ")"
        )
    return repr(value)


def write_call(function_name: str, *arguments: str, **keywords: object) -> str:
    """Return a call. `arguments` are source text; `keywords` are values, omitted if None."""
    keyword_arguments = (
        f"{name}={write_literal(value)}" for name, value in keywords.items() if value is not None
    )
    return write_sequence(f"{function_name}(", [*arguments, *keyword_arguments], ")")


def write_sequence(opening: str, items: Sequence[str], closing: str) -> str:
    """Return `items` between `opening` and `closing`, on one line if short, else on several."""
    single_line = opening + ", ".join(items) + closing
    if len(items) < 2 or (len(single_line) <= MAX_LINE_LENGTH - 24 and "\n" not in single_line):
        return single_line
    if all(item.lstrip("-")[:1].isdigit() and ":" not in item for item in items):
        lines = textwrap.fill(", ".join(items), MAX_LINE_LENGTH - 16, break_on_hyphens=False) + ","
    else:
        lines = "\n".join(f"{item}," for item in items)
    return f"{opening}\n{indent_lines(lines)}\n{closing}"


def indent_lines(lines: str) -> str:
    """Return `lines` with each non-empty line indented by four spaces."""
    return "\n".join("    " + line if line else line for line in lines.split("\n"))


def write_comment(text: str) -> str:
    """Return `text` as a comment, wrapped to `MAX_LINE_LENGTH`."""
    return textwrap.fill(
        format_single_line(text), MAX_LINE_LENGTH, initial_indent="# ", subsequent_indent="# "
    )


def write_function(signature: str, summary: str, *body: str) -> str:
    """Return a function definition with the docstring `summary` and the statements `body`."""
    return f"def {signature}:\n" + indent_lines("\n".join([write_docstring([summary]), *body]))


def write_docstring(paragraphs: Sequence[str]) -> str:
    """Return `paragraphs` as a wrapped and escaped docstring literal."""
    wrapped = "\n\n".join(
        textwrap.fill(format_single_line(paragraph), MAX_LINE_LENGTH - 12)
        for paragraph in paragraphs
    )
    escaped = wrapped.replace("\\", "\\\\").replace('"', '\\"')
    return f'"""{escaped}\n"""' if "\n" in escaped else f'"""{escaped}"""'


def write_module(header: str, blocks: Sequence[str], constants: Sequence[str]) -> str:
    """Return the module's source, with the runtime functions and imports that it needs."""
    runtime_functions = _load_runtime_functions()
    names = _find_referenced_names("\n".join([*blocks, *constants]))
    pending_names = list(names & runtime_functions.keys())
    while pending_names:
        new_names = _find_referenced_names(runtime_functions[pending_names.pop()]) - names
        names |= new_names
        pending_names += new_names & runtime_functions.keys()
    imports = [f"import {name}" for name in _MODULES if name in names]
    imports += ["from typing import Any"] if "Any" in names else []
    preamble = "\n\n".join(
        [header, "from __future__ import annotations", "\n".join(imports)]
    ).strip()
    used_functions = [source for name, source in runtime_functions.items() if name in names]
    return (
        "\n\n\n".join([f"{preamble}\n\n{blocks[0]}", *blocks[1:], *used_functions, *constants])
        + "\n"
    )


def _find_referenced_names(source: str) -> set[str]:
    """Return the names that `source` calls or takes an attribute of, and `Any` if it occurs."""
    names = set()
    for node in ast.walk(ast.parse(source)):
        if isinstance(node, ast.Call | ast.Attribute):
            target = node.func if isinstance(node, ast.Call) else node.value
            names |= {target.id} if isinstance(target, ast.Name) else set()
        elif isinstance(node, ast.Name) and node.id == "Any":
            names.add(node.id)
    return names


@cache
def _load_runtime_functions() -> dict[str, str]:
    source = (paths.RESOURCES_DIRECTORY / "exports" / "python_parts.py").read_text("utf-8")
    return {
        node.name: ast.get_source_segment(source, node) or ""
        for node in ast.parse(source).body
        if isinstance(node, ast.FunctionDef)
    }
