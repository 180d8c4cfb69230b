"""Parses Paddle's PIR prints, and reduces them to what a fingerprint should depend on."""

import re

from sotlog.ir.model import Op

_OP = re.compile(
    r"""\((?P<results>[^()]*)\)[ ]=[ ]"?(?P<op>[\w.]+(?:\(phi_kernel\))?)"?
        (?:[ ]*\[id:\d+\])? [ ]* (?:\((?P<operands>[^()]*)\))? (?P<rest>.*)""",
    re.VERBOSE,
)
_VALUE = re.compile(r"%[\w.@]+|<<NULL VALUE>>")
_SYMBOLIC_SHAPES = re.compile(r"\s\{ (\(.*\)|) ?\}\s*$")
# The inputs of a backward program.
_BLOCK_INPUT = re.compile(r"\^|%[\w.@]++ *+(?:[{,:]|$)")
_TENSOR = re.compile(r"(?:\w+\.)?\w*tensor<((?:-?\d+x)*)")
# Older versions print an attribute's type before it, a type's dialect, and shapes as attributes.
_ATTRIBUTE_TYPE = re.compile(r"(?<=[:\[,])\((?:pd_op\.\w+|Int\d+|Float|Double|Bool|Index)\)")
_TYPE_DIALECT = re.compile(r"\b(?:pd_op|builtin)\.(?=\w*(?:tensor|vec))")
_SHAPE_ATTRIBUTE = re.compile(
    r'sym_shape_str:"([^"]*)"|symbolic_shape:\(shape_data\)\[(?>(.{0,2000}?)\]_\[)(.{0,2000}?)\]'
)
_NESTING = re.compile(r'"[^"]*"|[<\[({]|[>\])}]|,')

# Attributes that name or number things, and say nothing of what is computed.
_INCIDENTAL = (
    *("name", "parameter_name", "output_name", "struct_name", "op_callstack", "origin_id"),
    *("backward_function_id", "sym_shape_str", "symbolic_shape", "chunk_id"),
)
_DEVICE_NUMBER = re.compile(r"(Place\(\w+):\d+")
_ADDRESS = re.compile(r"\b0x[0-9a-f]{6,}")
SOURCE_OPS = ("builtin.parameter", "pd_op.data", "pd_op.feed", "builtin.constant")
OUTPUT_OPS = ("builtin.shadow_output", "pd_op.fetch")


def split_top_level(text: str) -> tuple[str, ...]:
    """Split at the commas that stand outside all brackets and quotes."""
    parts, start, depth = [], 0, 0
    for match in _NESTING.finditer(text):
        if match[0] == "," and depth == 0:
            parts.append(text[start : match.start()])
            start = match.end()
        depth += (match[0] in "<[({") - (match[0] in ">])}")
    return tuple(filter(None, map(str.strip, [*parts, text[start:]])))


def _shape_of(result_type: str) -> str | None:
    tensor = _TENSOR.match(result_type)
    return tensor and f"[{', '.join(tensor[1].split('x')[:-1])}]"


def _joined_shapes(annotation: str) -> str | None:
    """The shapes of several results stand apart by semicolons."""
    shapes = [shape[1:-1] for shape in split_top_level(annotation)]
    return "; ".join(shapes) if any(shapes) else None


def _shape_attribute(attributes: str) -> str | None:
    found = _SHAPE_ATTRIBUTE.search(attributes)
    if not found or found[1] is not None:
        return found and found[1]
    shape, data = (", ".join(split_top_level(part)) for part in (found[2], found[3]))
    return f"shape[{shape}], data[{data.replace('nullopt', 'NULL')}]"


def _shapes_at_end(text: str) -> re.Match[str] | None:
    # Without this ending, a search would go to the end from each opening brace in vain.
    start = 0 if text.endswith((") }", ")}")) else len(text) - len(" {  }")
    return _SYMBOLIC_SHAPES.search(text, start)


def _split_signature(text: str) -> tuple[str, str]:
    """What stands before ` : (operand types) -> result types`, and the result types."""
    # The signature follows the attributes, whose strings may hold anything.
    plain_from = max(map(text.rfind, '{}"')) + 1
    arrow = text.find(" ->", plain_from)
    if arrow < 0:
        return text, ""
    opening, closing = text.find(" : (", text.rfind("}") + 1, arrow), text.rfind(") ->", plain_from)
    if 0 <= opening < closing:
        return text[:opening], text[closing + len(") ->") :]
    return text[:arrow], text[arrow + len(" ->") :]


def _parse_op(match: re.Match[str], depth: int, parent: int | None, region: int) -> Op:
    rest, shapes = match["rest"].removesuffix("{").rstrip(), None
    if found := _shapes_at_end(rest):
        rest, shapes = rest[: found.start()].rstrip(), _joined_shapes(found[1])
    rest, types = _split_signature(rest)
    result_types = split_top_level(_TYPE_DIALECT.sub("", types))
    return Op(
        op=match["op"],
        depth=depth,
        parent=parent,
        operands=tuple(_VALUE.findall(match["operands"] or "")),
        results=tuple(_VALUE.findall(match["results"])),
        result_types=result_types,
        result_shapes=tuple(map(_shape_of, result_types)),
        attributes=_ATTRIBUTE_TYPE.sub("", rest.strip().removeprefix("{").removesuffix("}")),
        symbolic_shape=shapes or _shape_attribute(rest),
        region=region,
    )


def parse(text: str) -> list[Op]:
    ops: list[Op] = []
    # The ops whose regions are open, and the index of each one's open region.
    open_regions: list[tuple[int, int]] = []
    for line in filter(None, map(str.strip, text.split("\n"))):
        parent, region = open_regions[-1] if open_regions else (None, 0)
        if match := _OP.fullmatch(line):
            ops.append(_parse_op(match, len(open_regions), parent, region))
            if line.endswith("{"):
                open_regions.append((len(ops) - 1, 0))
        elif line.startswith("}") and parent is not None:
            open_regions.pop()
            if line.endswith("{"):
                open_regions.append((parent, region + 1))
            elif found := _shapes_at_end(line):
                ops[parent] = ops[parent]._replace(symbolic_shape=_joined_shapes(found[1]))
        elif line.startswith("^") and parent is not None:
            ops[parent] = ops[parent]._replace(region_arguments=tuple(_VALUE.findall(line)))
        elif line not in ("{", "}") and not _BLOCK_INPUT.match(line):
            ops.append(Op(None, len(open_regions), parent, attributes=line, region=region))
    return ops


def _attributes_without(op: Op, names: tuple[str, ...]) -> list[str]:
    return [item for item in split_top_level(op.attributes) if item.partition(":")[0] not in names]


def essential_attributes(op: Op) -> str:
    kept = ",".join(sorted(_attributes_without(op, _INCIDENTAL)))
    return _ADDRESS.sub("", _DEVICE_NUMBER.sub(r"\1", kept))


def shown_attributes(op: Op) -> str:
    """Without those that nearly every op has."""
    return ", ".join(_attributes_without(op, (*_INCIDENTAL, "stop_gradient", "place")))


def is_counted(op: Op) -> bool:
    """As SOT counts."""
    return (
        op.depth == 0 and not (op.op or "builtin.").startswith("builtin.") and op.op != "pd_op.data"
    )


def name_of(op: Op) -> str:
    """The name of an input, parameter or output."""
    found = re.search(r'\b(?:parameter_|output_)?name:"([^"]*)"', op.attributes)
    return found[1] if found else ""
