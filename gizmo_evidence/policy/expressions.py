"""CEL expressions over a node's `data`, its `args` and its `turn`.

An expression is handed only the fields that it names. That is quicker, and it shows exactly when
a result needs content that was withheld.
"""

import math
import re
from collections.abc import Callable
from dataclasses import dataclass
from decimal import Decimal
from functools import lru_cache
from typing import Any, NamedTuple

from gizmo_evidence import limits
from gizmo_evidence.graph.content import reveal
from gizmo_evidence.jsontext import Object

Path = tuple[str, ...]
# The fields that are named, as a tree. None stands for a whole value.
Wanted = dict[str, "Wanted | None"]

_VARIABLES = ("args", "data", "turn")
_STEP = r"""\s*\.\s*([A-Za-z_]\w*)\b(?!\s*\()|\s*\[\s*['"]([^'"\\]*)['"]\s*\]"""
_PATH = rf"(?<!\w)(?P<variable>args|data|turn)\b(?P<steps>(?:{_STEP})*)"
_NUMBER_BEFORE = re.compile(r"(?<![\w.'\"])\d[\d.]*u?\s*[=!]=\s*$")
_NUMBER_AFTER = re.compile(r"\s*(?:[=!]=|in\s*\[)\s*-?\d")
_TEXT_BEFORE = re.compile(r"""['"]\s*[=!]=\s*$""")
_TEXT_AFTER = re.compile(r"""\s*(?:[=!]=|in\s*\[)\s*[rR]?['"]""")
_TEXT_OR_COMMENT = "|".join(
    [
        r"\b[bB]?[rR][bB]?(?P<raw>'''|\"\"\"|'|\").*?(?P=raw)",
        r"(?P<quote>'''|\"\"\"|'|\")(?:\\.|[^\\])*?(?P=quote)",
        r"//[^\n]*",
    ]
)
_TOKEN = re.compile(f"{_TEXT_OR_COMMENT}|{_PATH}", re.DOTALL)
_ABSENT = object()


class ExpressionError(Exception):
    """An expression has no value for this node. The message quotes nothing from the trace."""


class _Program(NamedTuple):
    compiled: Any
    wanted: Wanted
    compared_with_numbers: list[Path]
    compared_with_text: list[Path]
    bare_path: Path | None


@dataclass(frozen=True, slots=True)
class Expression:
    source: str

    def compile(self) -> str:
        """The type of its result, such as BOOL or DYN. Raises ValueError."""
        return str(_program(self.source).compiled.return_type().name())

    def test(self, data: Object, turn: Callable[[], Object]) -> bool:
        value = self.value(data, turn)
        if type(value) is not bool:
            raise ExpressionError(f"`{self}` gives neither true nor false")
        return value

    def value(self, data: Object, turn: Callable[[], Object]) -> Any:
        program = _program(self.source)
        arguments = data.get("arguments")
        scope = {"data": data} if arguments is None else {"data": data, "args": arguments}
        if "turn" in program.wanted:
            scope["turn"] = turn()
        # CEL has no decimals, so an amount that is merely named is read directly.
        if program.bare_path and isinstance(number := _follow(scope, program.bare_path), (int, Decimal)):
            return number
        self._refuse_mixed_comparisons(program, scope)
        try:
            result = program.compiled.eval(data=_to_cel(scope, program.wanted))
        except RuntimeError:
            raise ExpressionError(f"`{self}` is too costly to evaluate here") from None
        if result.type().name() == "ERROR":
            absent = _first_absent(scope, program.wanted)
            cause = f"{absent} is absent" if absent else "a field is absent or has another type"
            raise ExpressionError(f"`{self}` cannot be evaluated: {cause}")
        return result.plain_value()

    def _refuse_mixed_comparisons(self, program: _Program, scope: Object) -> None:
        """CEL finds "5" unequal to 5 without complaint, which would let a call slip past a rule."""
        for path in program.compared_with_numbers:
            if isinstance(_follow(scope, path), str):
                raise ExpressionError(f"`{self}` compares {'.'.join(path)}, which is text, with a number")
        for path in program.compared_with_text:
            if type(_follow(scope, path)) in (int, float, Decimal):
                raise ExpressionError(f"`{self}` compares {'.'.join(path)}, which is a number, with text")

    def __str__(self) -> str:
        return " ".join(self.source.split())


@lru_cache(maxsize=1)
def _environment() -> Any:
    from cel_expr_python import cel
    from cel_expr_python.ext import ext_math, ext_strings

    return cel.NewEnv(
        variables=dict.fromkeys(_VARIABLES, cel.Type.DYN),
        extensions=[ext_strings.ExtStrings(), ext_math.ExtMath()],
    )


@lru_cache(maxsize=4096)
def _program(source: str) -> _Program:
    if len(source) > limits.EXPRESSION_CHARACTERS:
        raise ValueError(f"it is longer than {limits.EXPRESSION_CHARACTERS} characters; split the rule")
    try:
        compiled = _environment().compile(source)
    except (RuntimeError, TypeError) as error:
        raise ValueError(re.sub(r"^.*?<input>:\d+:\d+: ", "", str(error).splitlines()[0])) from None
    program = _Program(compiled, {}, [], [], None)
    for token in _TOKEN.finditer(source):
        if not token["variable"]:
            continue
        path = (token["variable"], *(name or key for name, key in re.findall(_STEP, token["steps"])))
        _want(program.wanted, path)
        before, after = source[: token.start()], source[token.end() :]
        if _NUMBER_BEFORE.search(before) or _NUMBER_AFTER.match(after):
            program.compared_with_numbers.append(path)
        if _TEXT_BEFORE.search(before) or _TEXT_AFTER.match(after):
            program.compared_with_text.append(path)
        if token[0] == source.strip():
            program = program._replace(bare_path=path)
    return program


def _want(wanted: Wanted, path: Path) -> None:
    for name in path[:-1]:
        inner = wanted.setdefault(name, {})
        if inner is None:
            return
        wanted = inner
    wanted[path[-1]] = None


def _follow(value: Any, path: Path) -> Any:
    for name in path:
        if not isinstance(value, dict) or name not in value:
            return _ABSENT
        value = reveal(value[name])
    return value


def _first_absent(value: Any, wanted: Wanted, prefix: str = "") -> str | None:
    for name, inner in wanted.items():
        if not isinstance(value, dict) or name not in value:
            return prefix + name
        if inner and (absent := _first_absent(reveal(value[name]), inner, f"{prefix}{name}.")):
            return absent
    return None


def _to_cel(value: Any, wanted: Wanted | None = None) -> Any:
    """One value that CEL cannot hold would spoil its whole variable."""
    value = reveal(value)
    if isinstance(value, str):
        # The library ends a text at its first NUL, which would hide the rest from a rule.
        return value.replace("\0", "\ufffd").encode("utf-8", "backslashreplace").decode()
    if isinstance(value, dict):
        if wanted is None:
            return {_to_cel(name): _to_cel(item) for name, item in value.items()}
        return {name: _to_cel(value[name], inner) for name, inner in wanted.items() if name in value}
    if isinstance(value, list):
        return [_to_cel(item) for item in value]
    if isinstance(value, Decimal) or (isinstance(value, int) and not -(2**63) <= value < 2**63):
        return _to_double(Decimal(value))
    return value


def _to_double(number: Decimal) -> float:
    """Rounded away from a neighbour, so that 100.000000000000000001 stays above 100."""
    nearest = float(number)
    written = Decimal(repr(nearest))
    if written == number:
        return nearest
    return math.nextafter(nearest, math.inf if number > written else -math.inf)
