"""A function's source as statements, and the edits between two versions of it.

Comments, layout, docstrings and the names of locals are not edits.
"""

import ast
import difflib
import functools
import warnings
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

_BLOCKS = ast.stmt | ast.ExceptHandler | ast.match_case
_FUNCTIONS = ast.FunctionDef | ast.AsyncFunctionDef
_LOG_CALLS = frozenset(
    ("debug", "info", "warning", "error", "exception", "critical", "log", "v", "emit", "step")
)


class Statement(NamedTuple):
    """Of a compound statement, only the header."""

    first_line: int
    last_line: int
    exact: tuple[str, ...]
    # The same, with all locals spelled alike.
    shape: tuple[str, ...]
    reads: frozenset[str]
    writes: frozenset[str]
    # False for a signature or a log call.
    computes: bool


class _Scan(NamedTuple):
    block: ast.AST
    words: list[str]
    # The position among the words of each variable.
    variables: list[int]
    writes: set[str]
    reads: set[str]
    lines: list[int]


def _scans(tree: ast.AST) -> Iterator[_Scan]:
    """One for each block, without the blocks inside it."""
    blocks = [tree]
    while blocks:
        scan = _Scan(blocks.pop(), [], [], set(), set(), [])
        waiting = [scan.block]
        while waiting:
            node = waiting.pop()
            if isinstance(node, ast.expr | ast.arg):
                scan.lines.extend((node.lineno, node.end_lineno or node.lineno))
            if isinstance(node, ast.Name | ast.arg):
                word = node.id if isinstance(node, ast.Name) else node.arg
                is_written = isinstance(node, ast.Name) and not isinstance(node.ctx, ast.Load)
                (scan.writes if is_written else scan.reads).add(word)
                scan.variables.append(len(scan.words))
            elif isinstance(node, ast.Constant):
                word = repr(node.value)
            else:
                word = vars(node).get("attr") or vars(node).get("arg") or f"<{type(node).__name__}>"
                for child in ast.iter_child_nodes(node):
                    (blocks if isinstance(child, _BLOCKS) else waiting).append(child)
            scan.words.append(word)
        yield scan


def _computes(block: ast.AST) -> bool:
    match block:
        case ast.FunctionDef() | ast.AsyncFunctionDef() | ast.Pass():
            return False
        case ast.Expr(ast.Call(ast.Attribute(attr=method))):
            return method not in _LOG_CALLS
    return True


@dataclass(eq=False)
class Source:
    function: str | None
    file: str | None
    line: int
    text: str

    def text_at(self, line: int | None) -> str | None:
        lines = self.text.rstrip().split("\n")
        index = -1 if line is None else line - self.line
        return lines[index].strip() if 0 <= index < len(lines) else None

    def past_decorators(self, line: int | None) -> int | None:
        """A function's code begins at its first decorator."""
        while line and (self.text_at(line) or "").startswith("@"):
            line += 1
        return line

    @functools.cached_property
    def statements(self) -> list[Statement]:
        # The first line lets an indented method parse as it stands.
        text = ("if 1:\n" if self.text[:1].isspace() else "\n") + self.text
        try:
            with warnings.catch_warnings(action="ignore"):
                scans = list(_scans(ast.parse(text)))
        except (SyntaxError, ValueError, RecursionError):  # Such as the line of a lambda.
            return []
        local = {name for scan in scans for name in scan.writes}
        functions = (scan.block for scan in scans if isinstance(scan.block, _FUNCTIONS))
        signatures = (node for function in functions for node in ast.walk(function.args))
        local |= {node.arg for node in signatures if isinstance(node, ast.arg)}
        statements = [
            self._statement(scan, scan.block, local)
            for scan in scans
            if isinstance(scan.block, ast.stmt) and scan.block.lineno > 1
            if not (isinstance(scan.block, ast.Expr) and isinstance(scan.block.value, ast.Constant))
        ]
        return sorted(statements, key=lambda statement: statement.first_line)

    @functools.cached_property
    def assigned(self) -> frozenset[str]:
        return frozenset(name for statement in self.statements for name in statement.writes)

    def _statement(self, scan: _Scan, block: ast.stmt, local: set[str]) -> Statement:
        shape, lines = scan.words.copy(), [block.lineno, *scan.lines]
        for position in scan.variables:
            if shape[position] in local:
                shape[position] = "_"
        return Statement(
            first_line=self.line + min(lines) - 2,
            last_line=self.line + max(lines) - 2,
            exact=tuple(scan.words),
            shape=tuple(shape),
            reads=frozenset(scan.reads),
            writes=frozenset(scan.writes),
            computes=_computes(block),
        )

    def statement_at(self, line: int | None) -> Statement | None:
        """The last that begins there, since the body of an `if` may share its line."""
        holding = (s for s in self.statements[::-1] if s.first_line <= (line or 0) <= s.last_line)
        return next(holding, None)


@dataclass(eq=False)
class Edit:
    """Neighbouring statements that were replaced. One side may have none."""

    old_source: Source | None
    new_source: Source
    old: Sequence[Statement]
    new: Sequence[Statement]
    # Where it stands in the newer version.
    line: int

    def holds(self, file: str | None, line: int | None, *, is_new: bool) -> bool:
        source, statements = (self.new_source, self.new) if is_new else (self.old_source, self.old)
        if source is None or source.file != file or line is None:
            return False
        return any(statement.first_line <= line <= statement.last_line for statement in statements)

    @property
    def computes(self) -> bool:
        return any(statement.computes for statement in (*self.old, *self.new))

    def uses(self, variable: str | None) -> bool:
        return any(variable in statement.reads for statement in (*self.old, *self.new))

    def belongs_with(self, other: "Edit") -> bool:
        """One of them defines a new variable that the other uses."""
        known = self.old_source.assigned if self.old_source else frozenset()

        def feeds(first: Edit, second: Edit) -> bool:
            return any(second.uses(name) for s in first.new for name in s.writes - known)

        is_near = self.new_source is other.new_source
        return self is other or (is_near and (feeds(self, other) or feeds(other, self)))

    @functools.cached_property
    def changed_words(self) -> set[str]:
        old, new = ({word for s in side for word in s.shape} for side in (self.old, self.new))
        return old ^ new


class Alignment(NamedTuple):
    # From each statement that was kept to its newer self.
    kept: dict[Statement, Statement]
    edits: list[Edit]


def _matches(
    old: Sequence[Statement], new: Sequence[Statement], fields: tuple[str, ...]
) -> Iterator[tuple[int, int]]:
    """The positions of equal statements. What one field leaves unmatched is left to the next."""
    if not fields:
        return
    were, are = ([getattr(statement, fields[0]) for statement in side] for side in (old, new))
    matcher = difflib.SequenceMatcher(None, were, are, autojunk=False)
    for change, i, i_end, j, j_end in matcher.get_opcodes():
        if change == "equal":
            yield from zip(range(i, i_end), range(j, j_end), strict=True)
        elif change == "replace":
            rest = _matches(old[i:i_end], new[j:j_end], fields[1:])
            yield from ((i + left, j + right) for left, right in rest)


def align(old_source: Source | None, new_source: Source) -> Alignment:
    old, new = old_source.statements if old_source else [], new_source.statements
    matches = list(_matches(old, new, ("exact", "shape")))
    edits, i, j = [], 0, 0
    for next_i, next_j in (*matches, (len(old), len(new))):
        if new and (i < next_i or j < next_j):
            computing = [statement for statement in new[j:next_j] if statement.computes]
            line = (computing or new[j:] or new[-1:])[0].first_line
            edits.append(Edit(old_source, new_source, old[i:next_i], new[j:next_j], line))
        i, j = next_i + 1, next_j + 1
    return Alignment({old[i]: new[j] for i, j in matches}, edits)
