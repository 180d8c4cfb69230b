"""Parses torch's FX graphs, which are printed as Python modules."""

import functools
import re
from collections.abc import Iterator
from dataclasses import dataclass, field

from sotlog.ir.model import Op

SOURCE_OPS = ("placeholder", "get_attr")
OUTPUT_OPS = ("output",)
# A body is read for each of its uses, which may double with each level. These bound that.
_DEEPEST_BODY = 100
_MOST_CHARACTERS_READ_AGAIN = 20_000_000
_COST_OF_A_LINE = 200

# A string that is cut off goes to the end, or each quote in it would begin another search.
_STRING = r""""(?:[^"\\]|\\.)*+"?|'(?:[^'\\]|\\.)*+'?"""
_CLASS = re.compile(r"( *)class ([^(]+)\(")
# Notes may come first, such as "Backward of forward node:" or a checkpoint's tags.
_PLACE = re.compile(r"#(?>.*? File: )(.+?):(\d{1,9})(?: in |, code: )")
# torch 2.1 puts no quotes around a type.
_SYMBOL = r"Sym\((?:(?!Sym\()[^=])*?\)(?=[ ,]|$)"
_TYPE = rf"""(?: ?: (?:"?((?<=")[^"]*+|\w++\[[^\[\]]*+\]|{_SYMBOL})"?|[\w.]++))?"""
_PARAMETER = re.compile(rf"\b(\w++){_TYPE}(?: = [^,]++)?\s*+(?:,|$)")
# A joint graph receives two lists, and declares their items.
_DECLARATION = re.compile(r'\b(\w++): "([^"]*+)"(?:;|$|  #)')
_ASSIGNMENT = re.compile(rf"(\w+){_TYPE} = (.*)")
# Nearly every line: one typed assignment without strings, and then the values that it frees.
_USUAL = re.compile(r"""(\w++): "([^"]*+)" = ([^;"']++)(?:;  (?:\w++ = )++None)?""")
_STATEMENT = re.compile(rf"(?:[^\"';]++|{_STRING})+")
_WITHOUT_OP = re.compile(r"pass$|[\w, ]+ = fx_pytree\.tree_flatten_spec\(")
_RELEASE = re.compile(r"(?:\w+ = )+None")
_TOKEN = re.compile(rf"({_STRING}|(?<![\w.])[A-Za-z_]\w*+(?! = ))")
_TENSOR = re.compile(r"(\w+)\[([^\]]*)\]")
_DIMENSION = re.compile(r"(?:[^,(]++|\((?:[^()]++|\((?:[^()]++|\([^()]*\))*\))*\))+")
# In these a `$` stands for an operand.
_CALL = re.compile(r"(\$\.)?([\w.]+)\((.*)\)")
_OPERATOR = re.compile(r" (\*\*|//|<<|>>|[=!<>]=|[-+*/%@&|^<>])(=?) ")
_ONLY_OPERANDS = re.compile(r"[$, ]*")
_OPERATORS = {
    "+": "add",
    "-": "sub",
    "*": "mul",
    "/": "truediv",
    "//": "floordiv",
    "%": "mod",
    "**": "pow",
    "@": "matmul",
    "&": "and",
    "|": "or",
    "^": "xor",
    "<<": "lshift",
    ">>": "rshift",
    "==": "eq",
    "!=": "ne",
    "<": "lt",
    "<=": "le",
    ">": "gt",
    ">=": "ge",
}
_UNARY = {"-$": "neg", "+$": "pos", "~$": "invert"}
_NAMESPACE = re.compile(r"torch\.ops\.|torch\._C\._\w+\.|torch\.nn\.functional\.|torch\.")
# Ids of objects, strings that are made from the names of variables, and a keyword that is optional.
_INCIDENTAL = re.compile(r"\bdim = |\b\d{12,}\b|\b0x[0-9a-f]{6,}|(?<=index=)\d+|\b[suz]f?\d+\b")


@dataclass
class _Module:
    lines: list[str] = field(default_factory=list)
    # The bodies of `cond` and the like, by name.
    children: dict[str, "_Module"] = field(default_factory=dict)
    # What reading it again costs. None until it has been read.
    cost: int | None = None


@dataclass
class _Reading:
    ops: list[Op] = field(default_factory=list)
    allowance: int = _MOST_CHARACTERS_READ_AGAIN

    def admits(self, body: _Module) -> bool:
        if body.cost is None:
            body.cost = sum(len(line) + _COST_OF_A_LINE for line in body.lines)
            return True
        self.allowance -= body.cost
        return self.allowance >= 0


def _module_tree(text: str) -> _Module:
    root = _Module()
    open_modules = [(0, root)]
    for line in text.split("\n"):
        found = "class " in line and _CLASS.match(line)
        if not found:
            open_modules[-1][1].lines.append(line.strip())
        elif indent := len(found[1]):
            while open_modules[-1][0] >= indent:
                open_modules.pop()
            child = open_modules[-1][1].children[found[2]] = _Module()
            open_modules.append((indent, child))
    return root


def _logical_lines(lines: list[str]) -> Iterator[str]:
    """AOT graphs spread their signature and their `return` over lines with comments."""
    remaining = filter(None, lines)
    for line in remaining:
        if line.endswith(("(", "[")) and line.startswith(("def ", "return ")):
            for more in remaining:
                line += more.partition("  #")[0]
                if more.startswith((")", "]")):
                    break
        yield line


@functools.lru_cache(maxsize=4096)
def _type_columns(
    annotation: str | None,
) -> tuple[tuple[str, ...], tuple[str | None, ...], str | None]:
    """Symbols are named after variables, so the type has `?` and `symbolic_shape` has them."""
    if not annotation:
        return (), (), None
    tensor = _TENSOR.match(annotation)
    if not tensor:
        kind, _, value = annotation.removesuffix(")").partition("(")
        return (kind,), (None,), value or None
    sizes = [size.strip() for size in _DIMENSION.findall(tensor[2])]
    shape = f"[{', '.join(size if size.isdecimal() else '-1' for size in sizes)}]"
    symbolic = f"[{tensor[2]}]" if "-1" in shape else None
    return (tensor[1] + shape.replace("-1", "?"),), (shape,), symbolic


@functools.lru_cache(maxsize=4096)
def _operation(template: str) -> tuple[str | None, str]:
    """The name and attributes of an expression whose operands are `$`."""
    if call := _CALL.fullmatch(template):
        name = call[2] if call[1] else _NAMESPACE.sub("", call[2], count=1)
        return name, "" if _ONLY_OPERANDS.fullmatch(call[3]) else call[3]
    if template.startswith("$["):
        return "getitem" if template.endswith("]") else "setitem", template[1:]
    if template.startswith("$."):
        return "getattr", template[2:]
    if template.startswith("self."):
        return "get_attr", template
    if operator := _OPERATOR.search(template):
        is_plain = template == f"${operator[0]}$"
        return "i" * len(operator[2]) + _OPERATORS[operator[1]], "" if is_plain else template
    return _UNARY.get(template), ""


class _Scope:
    """Reads one module's `forward` into `ops`."""

    def __init__(self, reading: _Reading, module: _Module, blank: Op, prefix: str) -> None:
        self._reading, self._ops = reading, reading.ops
        self._module, self._blank, self._prefix = module, blank, prefix
        self._place: tuple[str | None, int | None] = None, None
        self._values: dict[str, str] = {}
        self._bodies: dict[str, str] = {}

    def read(self) -> None:
        for line in _logical_lines(self._module.lines):
            if line[0] == "#":
                if place := _PLACE.match(line):
                    self._place = place[1], int(place[2])
                elif " No stacktrace found" in line:
                    self._place = None, None
            elif line.startswith("def "):
                parameters = line[line.find("(") + 1 : line.rfind(")")]
                self._add_inputs(_PARAMETER.findall(parameters)[1:])
            elif line.startswith("return "):
                # Outputs stand one by one, because their order follows the order of variables.
                _, depth, parent, *_ = self._blank
                self._ops += [
                    Op("output", depth, parent, (value,), region=self._blank.region)
                    for value in self._split(line)[1]
                ]
            elif usual := _USUAL.fullmatch(line):
                self._take(line, usual[1], usual[2], usual[3])
            elif _DECLARATION.match(line):
                self._add_inputs(_DECLARATION.findall(line))
            elif not _WITHOUT_OP.match(line):
                self._statement(line)

    def _add_inputs(self, declared: list[tuple[str, str]]) -> None:
        for name, annotation in declared:
            self._add("placeholder", (), "", name, annotation)

    def _split(self, expression: str) -> tuple[str, tuple[str, ...]]:
        parts, operands = _TOKEN.split(expression), []
        for index in range(1, len(parts), 2):
            if value := self._values.get(parts[index]):
                operands.append(value)
                parts[index] = "$"
        return "".join(parts), tuple(operands)

    def _statement(self, line: str) -> None:
        """`x += y` and `x[i] = y` are followed by the assignment that names their result."""
        parts = [part.strip() for part in _STATEMENT.findall(line)]
        parts = [part for part in parts if not _RELEASE.fullmatch(part)]
        if parts and (assignment := _ASSIGNMENT.fullmatch(parts[-1])):
            name, annotation, expression = assignment.groups()
            self._take(line, name, annotation, parts[0] if len(parts) > 1 else expression)
        elif parts:
            self._add_unknown(line)

    def _take(self, line: str, name: str, annotation: str | None, expression: str) -> None:
        template, operands = self._split(expression)
        if template == "$" and operands:
            self._values[name] = operands[0]
            return
        op, attributes = _operation(template)
        if op is None:
            self._add_unknown(line)
        elif op == "get_attr" and attributes[5:] in self._module.children:
            self._values[name], self._bodies[name] = name, attributes[5:]
        elif self._bodies:
            bodies = [self._bodies[value] for value in operands if value in self._bodies]
            operands = tuple(value for value in operands if value not in self._bodies)
            self._add(op, operands, attributes, name, annotation)
            self._read_bodies(bodies)
        else:
            self._add(op, operands, attributes, name, annotation)

    def _add(
        self, op: str, operands: tuple[str, ...], attributes: str, name: str, annotation: str | None
    ) -> None:
        self._values[name] = result = self._prefix + name
        blank, (types, shapes, symbolic) = self._blank, _type_columns(annotation)
        wiring = op, blank.depth, blank.parent, operands, (result,), types, shapes
        self._ops.append(Op._make((*wiring, attributes, symbolic, blank.region, (), *self._place)))

    def _add_unknown(self, line: str) -> None:
        file, number = self._place
        self._ops.append(self._blank._replace(attributes=line, file=file, line=number))

    def _read_bodies(self, names: list[str]) -> None:
        parent = len(self._ops) - 1
        for region, name in enumerate(names):
            blank = Op(None, self._blank.depth + 1, parent, region=region)
            body = self._module.children[name]
            if blank.depth <= _DEEPEST_BODY and self._reading.admits(body):
                _Scope(self._reading, body, blank, f"{self._prefix}{name}.").read()
            else:
                self._ops.append(blank._replace(attributes=f"self.{name}"))


def parse(text: str) -> list[Op]:
    reading = _Reading()
    _Scope(reading, _module_tree(text), Op(None, 0, None), "").read()
    return reading.ops


@functools.lru_cache(maxsize=4096)
def _essential(attributes: str) -> str:
    return _INCIDENTAL.sub("", attributes)


def essential_attributes(op: Op) -> str:
    return "" if not op.attributes or op.op == "get_attr" else _essential(op.attributes)


def shown_attributes(op: Op) -> str:
    return op.attributes


def name_of(op: Op) -> str:
    """An input goes by the name of its value already."""
    return op.attributes


def is_counted(op: Op) -> bool:
    """As `graph_op_count` counts."""
    return op.depth == 0 and op.op not in (None, *SOURCE_OPS, *OUTPUT_OPS)
