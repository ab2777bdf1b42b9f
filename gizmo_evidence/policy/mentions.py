"""What an expression's text names: its fields, what each is compared with, and its patterns.

The CEL library gives no syntax tree. A spelling that is not recognised here names the whole value above it.
"""

import re
from typing import NamedTuple

Path = tuple[str, ...]
# The fields that are named, as a tree. None stands for a whole value.
Wanted = dict[str, "Wanted | None"]

NUMBER, TEXT, BOOLEAN = "a number", "text", "true or false"

_STEP = r"""\s*\.\s*([A-Za-z_]\w*)\b(?!\s*\()|\s*\[\s*['"]([^'"\\]*)['"]\s*\]"""
_TOKEN = re.compile(
    r"(?P<text>\b[bB]?[rR][bB]?(?P<raw>'''|\"\"\"|'|\").*?(?P=raw)"
    r"|(?P<quote>'''|\"\"\"|'|\")(?:\\.|[^\\])*?(?P=quote))"
    r"|(?P<comment>//[^\n]*)"
    rf"|(?P<variable>args|data|turn)\b(?P<steps>(?:{_STEP})*)"
    r"|(?P<number>\d(?:[\w.]|(?<=[eE])[-+])*)|(?P<boolean>(?:true|false)\b)|\w+|[=!]=|\S",
    re.DOTALL,
)
_LITERALS = {"text": TEXT, "number": NUMBER, "boolean": BOOLEAN}
_ARITHMETIC = frozenset("+-*/%")
# Beside one of these, a field is only part of what is compared.
_BINDS_TIGHTER = _ARITHMETIC | {".", "[", "!"}


class Mentions(NamedTuple):
    wanted: Wanted
    # For each field, the kinds of literal and the other fields that `==`, `!=` or `in [...]` compare it with.
    kinds: dict[Path, set[str]]
    pairs: list[tuple[Path, Path]]
    patterns: list[str]  # the literals given to `matches`, as written
    bare_path: Path | None  # if the expression is nothing but one field
    computes: bool


def mentions_in(source: str) -> Mentions:
    tokens = [token for token in _TOKEN.finditer(source) if not token["comment"]]
    paths = {index: _path(token) for index, token in enumerate(tokens) if token["variable"]}
    words = [token[0] for token in tokens]
    found = Mentions(
        {}, {}, [], [], paths.get(0) if len(tokens) == 1 else None, not _ARITHMETIC.isdisjoint(words)
    )
    for path in paths.values():
        _want(found.wanted, path)
    for index, word in enumerate(words):
        if word == "matches" and words[index + 3 : index + 4] == [")"] and tokens[index + 2]["text"]:
            found.patterns.append(words[index + 2])
        for left, right in _compared(words, index):
            if left in paths and right in paths:
                found.pairs.append((paths[left], paths[right]))
            for field, other in ((left, right), (right, left)):
                if field in paths and (kind := _LITERALS.get(tokens[other].lastgroup or "")):
                    found.kinds.setdefault(paths[field], set()).add(kind)
    return found


def _compared(words: list[str], index: int) -> list[tuple[int, int]]:
    """If this word tests for equality, the places of each two single words that it compares."""
    left = index - 1
    if words[index] not in ("==", "!=", "in"):
        return []
    if left > 0 and words[left - 1] in _BINDS_TIGHTER and not words[left][0].isdigit():
        return []
    if words[index] != "in":
        right = index + 1 + (words[index + 1] == "-")
        return [(left, right)] if _BINDS_TIGHTER.isdisjoint(words[right + 1 : right + 2]) else []
    if words[index + 1] != "[":
        return []
    items = range(index + 2, words.index("]", index))
    return [(left, at) for at in items if words[at - 1] in ("[", ",", "-") and words[at + 1] in (",", "]")]


def _path(token: re.Match[str]) -> Path:
    return token["variable"], *(name or key for name, key in re.findall(_STEP, token["steps"]))


def _want(wanted: Wanted, path: Path) -> None:
    for name in path[:-1]:
        inner = wanted.setdefault(name, {})
        if inner is None:
            return
        wanted = inner
    wanted[path[-1]] = None
