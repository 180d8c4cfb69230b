"""Says how subgraphs changed, and finds the edit that changed them."""

from collections import Counter
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from sotlog.analysis.diff.finding import Finding
from sotlog.analysis.diff.functions import Functions
from sotlog.analysis.diff.graphs import Graph
from sotlog.analysis.diff.ops import Delta, Placed
from sotlog.analysis.diff.source import Edit
from sotlog.core.text import counted

_MOST_SIZES = 8
# More new kinds of ops than this do not come from one line.
_FEW_KINDS = 3
_UNEDITED = "no edit of the compiled code explains it, so look at its layers, settings and inputs"
# How Python's operators appear in the names of ops.
_OPERATOR_WORDS = {"<Mult>": "mul", "<USub>": "neg", "<MatMult>": "matmul", "<Subscript>": "slice"}


def sizes(op_nums: Iterable[int | None]) -> str:
    shown = ["?" if op_num is None else str(op_num) for op_num in op_nums]
    return " + ".join(shown if len(shown) <= _MOST_SIZES else [*shown[:_MOST_SIZES], "..."])


def described(graphs: Sequence[Graph]) -> str:
    op_nums = [graph.event.op_num for graph in graphs]
    if len(graphs) == 1:
        return "a subgraph" if op_nums[0] is None else f"a subgraph of {counted(op_nums[0], 'op')}"
    is_sized = any(op_num is not None for op_num in op_nums)
    return f"{len(graphs)} subgraphs" + f" of {sizes(op_nums)} ops" * is_sized


def op_count(graphs: Iterable[Graph]) -> int:
    return sum(graph.event.op_num or 0 for graph in graphs)


def _named_by(edit: Edit, names: Counter[str]) -> Counter[str]:
    words = [_OPERATOR_WORDS.get(word, word).strip("<>_").lower() for word in edit.changed_words]
    stems = [word.replace("_", "") for word in words if len(word) > 2]
    return Counter({n: k for n, k in names.items() if n.lower().startswith(tuple(stems))})


class Change(NamedTuple):
    old: list[Graph]
    new: list[Graph]

    @property
    def functions(self) -> Functions:
        return (self.new or self.old)[0].side.functions

    def without_versions(self) -> "Change":
        """A further version repeats the change of the first, if that has one."""
        old, new = ([graph for graph in side if not graph.cause] for side in self)
        return Change(old, new) if old and new else self

    def _ops(self) -> tuple[list[Placed], list[Placed]]:
        return [op for g in self.old for op in g.ops], [op for g in self.new for op in g.ops]

    def delta(self) -> Delta:
        return Delta.between(*self._ops())

    def edits(self) -> list[Edit]:
        """Those in the functions that went into these graphs."""
        graphs = (*self.new, *self.old)
        callees = (g.side.name(name) for g in graphs for name in sorted(g.callees))
        keys = [g.key for g in graphs] + [k for name in callees for k in self.functions.named(name)]
        edits = (edit for key in dict.fromkeys(keys) for edit in self.functions.edits(key))
        return [edit for edit in edits if edit.computes]

    def blame(self, whole: Delta, *, guess: bool) -> dict[Edit, Delta]:
        """The edits that changed ops, each with its part. Without lines, `guess` picks one."""
        old, new = self._ops()
        has_lines, edits = any(op.line for op in (*old, *new)), self.edits()
        parts = {}
        for edit in edits:
            if has_lines:
                part = Delta.between(
                    (op for op in old if edit.holds(op.file, op.line, is_new=False)),
                    (op for op in new if edit.holds(op.file, op.line, is_new=True)),
                )
                # Ops that only moved to another line, and types that came from elsewhere.
                part = part._replace(
                    added=part.added & whole.added,
                    removed=part.removed & whole.removed,
                    retyped=part.retyped if whole.retyped[:1] == part.retyped[:1] else [],
                    reset=part.reset if whole.reset else [],
                )
            else:
                part = Delta(
                    _named_by(edit, whole.added), _named_by(edit, whole.removed), [], [], None
                )
            if part.size:
                parts[edit] = part
        idle = [edit for edit in edits if edit not in parts]
        if guess and parts and idle and not has_lines:
            added = whole.added - sum((part.added for part in parts.values()), Counter[str]())
            removed = whole.removed - sum((p.removed for p in parts.values()), Counter[str]())
            parts |= {idle[0]: Delta(added, removed, [], [], None)} if added else {}
        if guess and edits and not parts and not whole.changes_inputs:
            is_visible = whole.category == "order" or not has_lines or whole.first is None
            if is_visible or whole.added or whole.removed:
                return {edits[0]: whole}
        return parts

    def finding(self, delta: Delta, edit: Edit | None) -> Finding:
        first = (self.new or self.old)[0]
        function, file, line = first.event.function, first.event.file, first.event.line
        source, effects = first.side.source(first.event), []
        if edit:
            source, line = edit.new_source, edit.line
            if delta.first and edit.holds(delta.first.file, delta.first.line, is_new=True):
                line = delta.first.line
        elif self.old and (op := delta.first):
            found = self.functions.around(op.file, op.line)
            if self._begins_with(op, delta) or len(delta.added) > _FEW_KINDS or not found:
                effects = [f"the first op that differs is {op.name}, at {op.file}:{op.line}"]
            else:
                source, line = found, op.line
        if source and not edit and self.old and self.new:
            effects.append(_UNEDITED)
        if source:
            function, file, line = source.function, source.file, source.past_decorators(line)
        change, summary = "changed", delta.describe()
        if not self.old:
            change, summary = "added", f"is now compiled, into {described(self.new)}"
        elif not self.new:
            change, summary = "removed", f"no longer has {described(self.old)}"
        elif not any(graph.ops for graph in self.old) or not any(g.ops for g in self.new):
            summary = "has other ops, constants or types"
        return Finding(
            kind="subgraph",
            change=change,
            category=delta.category if change == "changed" else None,
            function=function,
            file=file,
            line=line,
            source_line=source.text_at(line) if source else None,
            summary=summary,
            effects=effects,
            cost=max(delta.size, abs(op_count(self.new) - op_count(self.old)), 1),
            events=[graph.event for graph in self.new or self.old],
        )

    def _begins_with(self, op: Placed, delta: Delta) -> bool:
        """Then the change may have come in with an argument."""
        computing = (known for known in self.new[0].ops if not known.is_input)
        return delta.changes_inputs and op == next(computing, None)

    def resizing(self) -> str:
        were, are = (sizes(g.event.op_num for g in side) for side in (self.old, self.new))
        whose = f"subgraph{'s' * (len(self.new) > 1)} of {self.new[0].event.function}"
        return f"in the {whose}: {f'{were} -> ' * (were != are)}{are} ops"
