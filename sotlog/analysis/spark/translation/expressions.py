"""Translates expressions. What a name or a subquery means is left to the SELECT around them."""

import abc
import contextlib
from collections.abc import Callable, Iterator, Sequence

import duckdb
from duckdb.sqltypes import BIGINT, BOOLEAN
from sqlglot import exp

from sotlog.analysis.spark.translation import aggregates, functions
from sotlog.analysis.spark.translation.casts import cast
from sotlog.analysis.spark.translation.parsing import Node, allow_only, bare, refusal, written
from sotlog.analysis.spark.translation.relations import Columns, Key, Relation, clause, listed
from sotlog.analysis.spark.translation.values import (
    Binder,
    Constant,
    Value,
    element,
    known,
    quoted,
)
from sotlog.storage.engine import identifier, literal

# The functions behind operators.
_OPERATORS: dict[type, str] = {
    exp.Add: "+",
    exp.Sub: "-",
    exp.Neg: "-",
    exp.Mul: "*",
    exp.Div: "/",
    exp.IntDiv: "//",
    exp.Mod: "%",
    exp.Pow: "pow",
    exp.BitwiseAnd: "&",
    exp.BitwiseOr: "|",
    exp.DPipe: "||",
    exp.Like: "like",
    exp.ILike: "ilike",
    exp.StartsWith: "starts_with",
    exp.JSONExtract: "json_extract",
    exp.JSONExtractScalar: "json_extract_string",
}
_SPELLINGS = {"like": '"~~"', "ilike": '"~~*"', "coalesce": "coalesce"}
# sqlglot writes these for Spark as they are, once their operands have one type.
_LOGIC = (exp.And, exp.Or, exp.Not)
_COMPARISONS = (
    *(exp.EQ, exp.NEQ, exp.GT, exp.GTE, exp.LT, exp.LTE),
    *(exp.NullSafeEQ, exp.NullSafeNEQ, exp.Between, exp.In),
)
_CONSTANTS = (exp.Literal, exp.Boolean, exp.Null, exp.CurrentDate, exp.CurrentTimestamp)
_LIST_FILTERS = ("list_filter", "array_filter", "filter")
_LIST_MAPS = ("list_transform", "array_transform", "list_apply", "apply")


def _operands(node: Node) -> list[Node]:
    parts = (node.args.get(name) for name in ("this", "expression", "low", "high"))
    return [node.this] if isinstance(node, exp.Is) else [*filter(None, parts), *node.expressions]


def _rewritten(node: Node, operands: Sequence[object], dialect: str) -> str:
    node = node.copy()
    for old, new in zip(_operands(node), operands, strict=True):
        old.replace(exp.Var(this=f"({new})"))
    return f"({node.sql(dialect)})"


def _duckdb_call(name: str) -> Callable[[list[str]], str]:
    return lambda operands: f"{_SPELLINGS.get(name, identifier(name))}({listed(operands)})"


class Expressions(abc.ABC):
    """Aggregates, windows and unnested lists become columns, which the SELECT computes in turn."""

    def __init__(self, binder: Binder) -> None:
        self.binder = binder
        self.aggregates, self.windows, self.lists = Columns(), Columns(), Columns()
        self.is_in_aggregate = False
        # Of the rows that aggregates and windows see.
        self.input_order: list[Key] = []
        self.window_order: list[Key] = []
        # How many aggregates, windows and lists have been used.
        self.uses = 0
        self._parameters: list[tuple[str, Value]] = []

    @abc.abstractmethod
    def column(self, names: list[str]) -> tuple[Value, list[str]]:
        """What the first of the dotted names mean, and the rest."""

    @abc.abstractmethod
    def subquery(self, node: Node) -> Relation: ...

    def value(self, node: Node) -> Value:
        node = bare(node)
        if isinstance(node, _CONSTANTS):
            return self.binder.constant(written(node))
        if type(node) in _OPERATORS:
            value = self._call(_OPERATORS[type(node)], [*map(self.value, _operands(node))])
            return (
                self._as_written(exp.Not(this=node.copy()), [value])
                if node.args.get("negate")
                else value
            )
        if isinstance(node, _LOGIC):
            return self._as_written(node, [*map(self.condition, _operands(node))])
        if isinstance(node, _COMPARISONS):
            return self._comparison(node)
        match node:
            case exp.Column(this=exp.Identifier()) | exp.Identifier():
                return self._named([part.name for part in getattr(node, "parts", [node])])
            case exp.Dot(expression=exp.Identifier()):
                return self._member(self.value(node.this), node.expression.name)
            case exp.Bracket(expressions=[index]):
                return self._element(self.value(node.this), self.value(index))
            case exp.Is(expression=exp.Null()):
                return self._as_written(node, [self.value(node.this)])
            case exp.Cast():
                word = "TRY_CAST" if isinstance(node, exp.TryCast) else "CAST"
                kind = self.binder.constant(f"NULL::{written(node.to)}").type
                return cast(self.binder, self.value(node.this), kind, word)
            case exp.Case():
                return self._case(node)
            case exp.Exists():
                return Value(f"EXISTS (SELECT 1 FROM {self.subquery(node.this).source})", BOOLEAN)
            case exp.Subquery():
                source, (field, *_), _ = self.subquery(node)
                return Value(f"(SELECT {field.value} FROM {source})", field.value.type)
            case exp.Window():
                return self._aggregate(node.this, node)
            case exp.Filter():
                return self._aggregate(node, None)
            case exp.Anonymous():
                return self._function(node)
        raise refusal(node)

    def condition(self, node: Node) -> Value:
        return cast(self.binder, self.value(node), BOOLEAN)

    def key(self, ordered: Node, value: Value | None = None) -> Key:
        descending, nulls_first = (bool(ordered.args.get(name)) for name in ("desc", "nulls_first"))
        return Key(value or self.value(ordered.this), descending, nulls_first)

    def alike(self, values: list[Value]) -> list[Value]:
        """With the type in which DuckDB compares them."""
        others = [value for value in values if value.family not in ("text", "json", "null")]
        kind = self.binder.common_type(others or values)
        return [cast(self.binder, value, kind) for value in values]

    def _named(self, names: list[str]) -> Value:
        bound = dict(self._parameters).get(names[0].lower())
        value, members = (bound, names[1:]) if bound else self.column(names)
        for name in members:
            value = self._member(value, name)
        return value

    def _member(self, value: Value, name: str) -> Value:
        return self._element(value, self.binder.constant(literal(name)))

    def _element(self, value: Value, index: Value) -> Value:
        if value.family != "json":
            return self._call("array_extract", [value, index])
        key = known(index, "a key of JSON")
        path = self.binder.constant(literal(f'$."{key}"')) if isinstance(key, str) else index
        return self._call("json_extract", [value, path])

    def _constant(self, write: Callable[[list[str]], str], values: list[Value]) -> Value | None:
        sources = [value.source for value in values if isinstance(value, Constant)]
        return self.binder.constant(write(sources)) if len(sources) == len(values) else None

    def _as_written(self, node: Node, values: list[Value]) -> Value:
        constant = self._constant(lambda sources: _rewritten(node, sources, "duckdb"), values)
        return constant or Value(_rewritten(node, values, "spark"), BOOLEAN)

    def _comparison(self, node: Node) -> Value:
        allow_only(node, "this", "expression", "expressions", "low", "high")
        if isinstance(node, exp.EQ) and isinstance(node.expression, exp.Any):
            return self._in_subquery(node)
        return self._as_written(node, self.alike([*map(self.value, _operands(node))]))

    def _in_subquery(self, node: Node) -> Value:
        source, (field, *_), _ = self.subquery(node.expression.this)
        value, member = self.alike([self.value(node.this), field.value])
        found, around = f"({value} IN (SELECT {member} FROM {source}))", node.parent
        while isinstance(around, exp.Paren | exp.And):
            around = around.parent
        if isinstance(around, exp.Where):
            return Value(found, BOOLEAN)
        # Here NULL differs from false, and Spark gives false for it.
        has_null = f"(SELECT max({member} IS NULL) FROM {source})"
        is_unknown = f"if({value} IS NULL, {has_null} IS NOT NULL, {has_null})"
        return Value(
            f"CASE WHEN {found} THEN true WHEN {is_unknown} THEN NULL ELSE false END", BOOLEAN
        )

    def _case(self, node: Node) -> Value:
        branches = node.args["ifs"]
        results = [self.value(branch.args["true"]) for branch in branches]
        results.append(self.value(node.args["default"]))
        kind = self.binder.common_type(results)
        *results, default = (cast(self.binder, result, kind) for result in results)
        cases = (
            f"WHEN {self.condition(branch.this)} THEN {result}"
            for branch, result in zip(branches, results, strict=True)
        )
        return Value(f"CASE {' '.join(cases)} ELSE {default} END", kind)

    def _function(self, node: Node) -> Value:
        name, arguments = node.name.lower(), node.expressions
        if not self.binder.is_scalar(name):
            return self._aggregate(node, None)
        match name, arguments:
            case "columns", _:
                raise refusal(node)
            case "unnest", [items]:
                return self._unnested(self.value(items), node)
            case "generate_subscripts", [items, exp.Literal(this="1")]:
                places = f"transform({self.value(items)}, (item, index) -> index + 1L)"
                return self._unnested(Value(places, duckdb.list_type(BIGINT)), node)
            case _, [items, exp.Lambda(expressions=[_]) as function]:
                if name in (*_LIST_FILTERS, *_LIST_MAPS):
                    return self._with_lambda(name, self.value(items), function)
            case "struct_pack", _:
                members = {it.name: self.value(it.expression) for it in arguments}
                kind = duckdb.struct_type({key: value.type for key, value in members.items()})
                pairs = (f"{quoted(key)}, {value}" for key, value in members.items())
                return Value(f"named_struct({listed(pairs)})", kind)
            case "nullif", [first, second]:
                value = self.value(first)
                left, right = self.alike([value, self.value(second)])
                return Value(f"if({left} = {right}, NULL, {value})", value.type)
        return self._call(name, [*map(self.value, arguments)])

    def _call(self, name: str, values: list[Value]) -> Value:
        if constant := self._constant(_duckdb_call(name), values):
            return constant
        kind = self.binder.type_of(_duckdb_call(name), values)
        if name in ("struct_extract", "array_extract") and values[0].family == "struct":
            member = str(known(values[1], "the name of a member"))
            return Value(f"({values[0]})[{quoted(member)}]", kind)
        return functions.call(self.binder, name, values, kind)

    def _unnested(self, items: Value, node: Node) -> Value:
        if items.family != "list":
            raise refusal(node)
        self.uses += 1
        return self.lists.add(Value(items.sql, element(items.type)))

    def _with_lambda(self, name: str, items: Value, function: Node) -> Value:
        parameter = Value(f"item{len(self._parameters)}", element(items.type))
        self._parameters.append((function.expressions[0].name.lower(), parameter))
        body = (self.condition if name in _LIST_FILTERS else self.value)(function.this)
        self._parameters.pop()
        if name in _LIST_FILTERS:
            return Value(f"filter({items}, {parameter} -> {body})", items.type)
        return Value(f"transform({items}, {parameter} -> {body})", duckdb.list_type(body.type))

    @contextlib.contextmanager
    def _arguments_of(self, window: Node | None) -> Iterator[None]:
        before, self.is_in_aggregate = self.is_in_aggregate, window is None
        yield
        self.is_in_aggregate = before

    def _aggregate(self, node: Node, window: Node | None) -> Value:
        call = node.this if isinstance(node, exp.Filter) else node
        if not isinstance(call, exp.Anonymous):
            raise refusal(node)
        name, arguments = call.name.lower(), list(call.expressions)
        ordered: list[Node] = []
        if arguments and isinstance(arguments[-1], exp.Order):
            ordered, arguments[-1] = arguments[-1].expressions, arguments[-1].this
        is_distinct = bool(arguments) and isinstance(arguments[0], exp.Distinct)
        with self._arguments_of(window):
            values = [*map(self.value, arguments[0].expressions if is_distinct else arguments)]
            order = [*map(self.key, ordered)]
            condition = None if call is node else self.condition(node.expression.this)
        over = " OVER ()" if window else ""
        kind = self.binder.type_of(lambda names: _duckdb_call(name)(names) + over, values)
        self.uses += 1

        def column(sql: str) -> str:
            if window:
                return self.windows.add(Value(f"{sql} OVER ({self._over(window, name)})", kind)).sql
            return self.aggregates.add(Value(sql, kind)).sql

        if name in (*aggregates.BY_POSITION, *aggregates.BY_RANK, *aggregates.OF_FRAME):
            if order:
                raise refusal(node)
            values[2:] = [cast(self.binder, default, kind) for default in values[2:]]
            return functions.typed(column(f"{name}({listed(values)})"), kind)
        met = [*self._window_keys(window), *self.window_order] if window else self.input_order
        given = aggregates.Aggregate(name, values, kind, is_distinct, condition, order, met, column)
        return functions.typed(aggregates.aggregate(self.binder, given), kind)

    def _window_keys(self, window: Node) -> list[Key]:
        order = window.args.get("order")
        return [*map(self.key, order.expressions)] if order else []

    def _over(self, window: Node, function: str) -> str:
        allow_only(window, "this", "partition_by", "order", "spec", "over")
        keys, frame = self._window_keys(window), ""
        if function in (*aggregates.BY_POSITION, *aggregates.BY_RANK):
            keys += self.window_order * (function in aggregates.BY_POSITION)
            keys = keys or [Key(Value("NULL", BOOLEAN))]
        elif spec := window.args.get("spec"):
            allow_only(spec, "kind", "start", "start_side", "end", "end_side")
            for bound in (spec.args.get("start"), spec.args.get("end")):
                if isinstance(bound, exp.Expr) and not bound.is_int:
                    raise refusal(spec)
            frame = spec.sql("spark")
            keys += self.window_order * (spec.args["kind"].upper() == "ROWS")
        elif function in aggregates.OF_FRAME and not keys:
            keys = self.window_order
            frame = "ROWS BETWEEN UNBOUNDED PRECEDING AND UNBOUNDED FOLLOWING"
        parts = map(self.value, window.args.get("partition_by") or [])
        return f"{clause('PARTITION BY', parts)}{clause('ORDER BY', keys)} {frame}"
