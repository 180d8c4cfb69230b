"""Parses MindSpore's IR prints, which are in A-normal form.

The entry graph's ops are at depth 0. Each other graph is an op `subgraph`, with its ops inside.
"""

import re
from collections.abc import Iterator

from sotlog.ir.model import Op
from sotlog.ir.pir import split_top_level

SOURCE_OPS = ("Parameter",)
OUTPUT_OPS = ()
_BOOKKEEPING = frozenset(
    (
        *("Parameter", "subgraph", "call", "Return", "Partial", "Switch", "SwitchLayer"),
        *("Load", "UpdateState", "Depend", "StopGradient", "PrimFunc_StopGradient"),
        *("MakeTuple", "TupleGetItem", "make_list", "MakeList", "list_getitem", "ListGetItem"),
    )
)

_ENTRY = re.compile(r"^# ?IR entry *: @(.*)", re.MULTILINE)
_PARAMETER = re.compile(r"^(%para\d+)_(?>(.*?): (?=<))(.*?>)(?: ++:.*)?$", re.MULTILINE)
_GRAPH_START = re.compile(
    r"^subgraph @(?=.*\) \{\n)(.*?)(?: parent: \[.{0,2000}\])?\((.*)\) \{\n", re.MULTILINE
)
_STATEMENT_START = re.compile(r"^(?=  (?:%\d+\(|Return\())", re.MULTILINE)
_DETAIL_START = re.compile(r"\n {6}(?=: |# )")
_RESULT = re.compile(r"(%\d+)\(.*?\) = ")
_BRACKET = re.compile(r'"[^"]*"|[()\[\]{}]')
_VALUE = re.compile(r"%para\d+|%\d+|\$\(.*\)|@.*", re.S)
_ATTRIBUTES = re.compile(r"(?>.*? primitive_attrs: \{)(.*?)\}(?= cnode_|$)", re.S)
_PLACE = re.compile(r"# In file (.+?):(\d{1,9})")
_FRAMEWORK_FILE = re.compile(r"(?:^|-packages/)mindspore/")
_TYPE_NOISE = re.compile(
    r", (?:ref_key=[^,>]*|is_\w+|value=\.\.\.|NoShape"
    r"|elements_use_flags=\{.*?(?:\}\}|$)|sequence_nodes=.*)",
    re.MULTILINE,
)
_TENSOR = re.compile(r"(?:Ref\[)?Tensor\[\w+\]\]?, \(([^()]*)\)")
_INCIDENTAL = (
    *("input_names", "output_names", "instance_name", "IsFeatureMap", "side_effect"),
    # The compile cache leaves these behind, and so do earlier compiles.
    *("is_load:", "primitive_function:", "abstract_adaptation_processed:"),
)
_ADDRESS = re.compile(r"0x[0-9a-f]{6,}|(?<=_)\d{12,}")
# The cache also turns these words into numbers.
_ENUMS = {
    'format: "NCHW"': "format: I64(0)",
    'format: "NHWC"': "format: I64(1)",
    'format: "NCDHW"': "format: I64(14)",
}


def _type(printed: str) -> str:
    bare = printed.strip().removeprefix("<").removesuffix(">")
    return _TYPE_NOISE.sub("", bare).replace("Negligible(Tensor)", "Tensor")


def _typed(op: Op, printed: str) -> Op:
    result_type = _type(printed)
    if result_type == "null":  # Before inference.
        return op
    tensor = _TENSOR.match(result_type)
    return op._replace(result_types=(result_type,), result_shapes=(tensor and f"[{tensor[1]}]",))


def _split_call(text: str) -> tuple[str, str, str] | None:
    """The callee, the arguments and what follows them."""
    depth, start = 0, None
    for found in _BRACKET.finditer(text):
        if found[0] == "(" and depth == 0 and not text.endswith("$", 0, found.start()):
            start = found.start()
        depth += (found[0] in "([{") - (found[0] in ")]}")
        if depth == 0 and start is not None:
            return text[:start], text[start + 1 : found.start()], text[found.end() :]
    return None


class _Graph:
    """Value numbers begin at 0 in each graph, so all but the entry's get a prefix."""

    def __init__(self, prefix: str, labels: dict[str, str]) -> None:
        self._prefix, self._labels = prefix, labels

    def value(self, text: str) -> str | None:
        found = _VALUE.match(text)
        if not found:
            return None
        if text.startswith("@"):
            return self._labels.get(text[1:], text)
        return f"%{self._prefix}{found[0][1:]}" if found[0][1].isdigit() else found[0]

    def op(self, statement: str, depth: int, parent: int | None) -> Op:
        head, *details = _DETAIL_START.split(statement.strip())
        result = _RESULT.match(head)
        call = _split_call(" ".join(head[result.end() if result else 0 :].split("\n")))
        if call is None:
            return Op(None, depth, parent, attributes=head)
        callee, arguments, rest = call
        items = list(split_top_level(arguments))
        if self.value(target := callee.removeprefix("call ")):
            callee, items = "call", [target, *items]
        values = [self.value(item) for item in items]
        attributes = [*split_top_level(found[1])] if (found := _ATTRIBUTES.match(rest)) else []
        if not all(values):
            shown = ("_" if value else item for item, value in zip(items, values, strict=True))
            attributes.insert(0, f"arguments: ({', '.join(shown)})")
        op = Op(
            op=callee.partition("{")[0],
            depth=depth,
            parent=parent,
            operands=tuple(filter(None, values)),
            results=(str(self.value(result[1])),) if result else (),
            attributes=", ".join(attributes),
        )
        signature = next((line for line in details if line.startswith(": ")), "")
        if ") -> (" in signature:
            op = _typed(op, signature.rpartition(") -> (")[2].rstrip().removesuffix(")"))
        places = [found for found in map(_PLACE.match, details) if found]
        own = [found for found in places if not _FRAMEWORK_FILE.search(found[1])]
        return op._replace(file=own[-1][1], line=int(own[-1][2])) if own else op


def _graphs(text: str) -> Iterator[tuple[str, str, str]]:
    """The name, parameters and body of each."""
    parts = _GRAPH_START.split(text)
    for name, parameters, rest in zip(parts[1::3], parts[2::3], parts[3::3], strict=True):
        yield name, parameters, f"\n{rest}".partition("\n}")[0][1:]


def parse(text: str) -> list[Op]:
    ops = [
        _typed(Op("Parameter", 0, None, results=(value,), attributes=f"name: {name}"), printed)
        for value, name, printed in _PARAMETER.findall(text)
    ]
    entry = found[1].strip() if (found := _ENTRY.search(text)) else None
    graphs = sorted(_graphs(text), key=lambda graph: graph[0] == entry)
    labels = {name: f"@g{number}" for number, (name, _, _) in enumerate(graphs)}
    for name, parameters, body in graphs:
        graph, depth, parent = _Graph("", labels), 0, None
        if name != entry:
            graph, depth, parent = _Graph(f"{labels[name][1:]}.", labels), 1, len(ops)
            arguments = tuple(re.findall(r"%para\d+", parameters))
            header = Op("subgraph", 0, None, results=(labels[name],), region_arguments=arguments)
            ops.append(header._replace(attributes=f"name: {name}"))
        statements = filter(str.strip, _STATEMENT_START.split(body))
        ops += [graph.op(statement, depth, parent) for statement in statements]
    return ops


def _attributes_without(op: Op, names: tuple[str, ...]) -> list[str]:
    return [item for item in split_top_level(op.attributes) if not item.startswith(names)]


def essential_attributes(op: Op) -> str:
    items = _attributes_without(op, ("name:", *_INCIDENTAL))
    return _ADDRESS.sub("", ", ".join(sorted(_ENUMS.get(item, item) for item in items)))


def shown_attributes(op: Op) -> str:
    return ", ".join(_attributes_without(op, _INCIDENTAL))


def is_counted(op: Op) -> bool:
    """Those that compute something, in every branch."""
    return op.op is not None and op.op not in _BOOKKEEPING


def name_of(op: Op) -> str:
    return op.attributes.removeprefix("name: ")
