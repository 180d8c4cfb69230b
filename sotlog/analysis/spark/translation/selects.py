"""One SELECT, as a stack of simple ones: filter, group, window, unnest, project."""

from collections.abc import Callable, Iterator
from typing import NamedTuple

from duckdb.sqltypes import BIGINT, INTEGER
from sqlglot import exp

from sotlog.analysis.spark.translation.expressions import Expressions
from sotlog.analysis.spark.translation.parsing import (
    Node,
    Untranslatable,
    allow_only,
    bare,
    refusal,
    written,
)
from sotlog.analysis.spark.translation.relations import (
    Columns,
    Field,
    Key,
    Relation,
    clause,
    extended,
    listed,
    new_name,
)
from sotlog.analysis.spark.translation.values import Binder, Constant, Value, known


class Input(NamedTuple):
    """What FROM gives."""

    # Its fields are those of `*`, where USING has merged two into one.
    relation: Relation
    # Those of each table.
    qualified: list[Field]


Translate = Callable[[Node, "Select"], Relation]
Output = tuple[str, Node | Value]


def _name(node: Node) -> str:
    node = bare(node)
    is_named = isinstance(node, exp.Alias | exp.Column | exp.Dot)
    return str(node.output_name) if is_named else written(node)


class Select(Expressions):
    def __init__(
        self, binder: Binder, source: Input, outer: "Select | None", translate: Translate
    ) -> None:
        super().__init__(binder)
        self._input, self._outer, self._translate = source, outer, translate
        self.input_order = self.window_order = source.relation.order
        self.is_used_from_within = False
        self._outputs: list[Output] = []
        self._expanding: set[int] = set()
        self._subqueries: dict[int, Relation] = {}
        # Once the rows are grouped, the column of each key: by its Spark SQL, and by its node.
        self._groups: dict[str, Value] | None = None
        self._group_nodes: dict[Node, Value] = {}

    def column(self, names: list[str]) -> tuple[Value, list[str]]:
        first, second, *_ = [*(name.lower() for name in names), None]
        for field in self._input.qualified:
            if (field.table, field.name.lower()) == (first, second):
                return field.value, names[2:]
        own = next((f.value for f in self._input.relation.fields if f.name.lower() == first), None)
        is_gone = own and self._groups is not None and own.sql not in self._groups
        if not own or (is_gone and not self.is_in_aggregate):
            index = self._output_named(names[0])
            own = own if index is None or index in self._expanding else self._output(index)
        if own:
            return own, names[1:]
        if self._outer:
            self._outer.is_used_from_within = True
            return self._outer.column(names)
        raise Untranslatable(f"the name {'.'.join(names)}")

    def subquery(self, node: Node) -> Relation:
        if id(node) not in self._subqueries:
            self._subqueries[id(node)] = self._translate(node, self)
        return self._subqueries[id(node)]

    def value(self, node: Node | Value) -> Value:
        if not isinstance(node, Value) and (key := self._group_nodes.get(bare(node))):
            return key
        value = node if isinstance(node, Value) else super().value(node)
        if not self._groups or isinstance(value, Constant):
            return value
        return self._groups.get(value.sql, value)

    def relation(self, node: Node) -> Relation:
        """Of a SELECT, or with no select list, of the ORDER BY and LIMIT after a UNION."""
        rows = self._input.relation
        for item in node.expressions if isinstance(node, exp.Select) else [exp.Star()]:
            self._outputs += self._expanded(item)
        if where := node.args.get("where"):
            rows = rows.filtered(self.condition(where.this))
        if group := node.args.get("group"):
            rows = rows._replace(source=self._with_keys(rows.source, group))
        elif any(map(self._is_aggregate, self._own_calls(node))):
            self._groups = {}
        if self._groups is not None:
            self.window_order = []
        fields = [Field(name, self._output(index)) for index, (name, _) in enumerate(self._outputs)]
        having, qualify = (
            found and self.condition(found.this)
            for found in map(node.args.get, ("having", "qualify"))
        )
        order = [key for it in self._ordered(node) for key in self._keys(it, fields)]
        distinct = node.args.get("distinct") if isinstance(node, exp.Select) else None
        on = distinct and distinct.args.get("on")
        unique = [self._sorted_by(it, fields) for it in on.expressions] if on else []

        if self._groups is not None:
            keys = list(dict.fromkeys(map(str, self._groups.values())))
            columns = listed([*keys, *self.aggregates.select_list]) or "count(1)"
            rows = Relation(
                f"(SELECT {columns} FROM {rows.source}{clause('GROUP BY', keys)})", [], []
            )
        rows = rows.filtered(having) if having else rows
        rows = rows._replace(source=extended(rows.source, self.windows))
        rows = self._unnest(rows.filtered(qualify) if qualify else rows)
        rows = Relation(rows.source, fields, [*order, *rows.order])
        if on:
            rows = _first_of_each(rows, unique)
        elif distinct:
            rows = _distinct(rows, order)
        # Spark's time to plan grows quickly with the depth of a query.
        values = [it.value.sql for it in rows.fields] + [key.value.sql for key in rows.order]
        is_plain = self._outer is None and all(map(str.isidentifier, values))
        return self._limited(rows if is_plain else rows.projected(), node)

    def _own_calls(self, node: Node) -> Iterator[Node]:
        found = node.walk(
            prune=lambda it: (
                it is not node and isinstance(it, exp.Query | exp.From | exp.Join | exp.With)
            )
        )
        return (it for it in found if isinstance(it, exp.Anonymous))

    def _is_aggregate(self, call: Node) -> bool:
        whole = call.parent if isinstance(call.parent, exp.Filter) else call
        is_window = isinstance(whole.parent, exp.Window) and whole.arg_key == "this"
        return not is_window and not self.binder.is_scalar(call.name.lower())

    def _expanded(self, item: Node) -> list[Output]:
        star = item.this if isinstance(item, exp.Column) else item
        if not isinstance(star, exp.Star):
            return [(_name(item), item.unalias() if isinstance(item, exp.Alias) else item)]
        allow_only(star, "except_", "replace", "rename")
        fields = self._input.relation.fields
        if star is not item:
            fields = [field for field in self._input.qualified if field.table == item.table.lower()]
        excluded, replaced, renamed = (
            star.args.get(it) or [] for it in ("except_", "replace", "rename")
        )
        if not fields or any(it.this.table for it in renamed):
            raise refusal(item)
        left_out = {(it.table.lower(), it.name.lower()) for it in excluded}
        values = {it.alias.lower(): it.this for it in replaced}
        names = {it.this.name.lower(): it.alias for it in renamed}
        return [
            (names.get(name := field.name.lower(), field.name), values.get(name, field.value))
            for field in fields
            if left_out.isdisjoint((table, field.name.lower()) for table in ("", field.table))
        ]

    def _output_named(self, name: str) -> int | None:
        places = {output.lower(): index for index, (output, _) in enumerate(self._outputs)}
        return places.get(name.lower())

    def _output(self, index: int) -> Value:
        self._expanding.add(index)
        value = self.value(self._outputs[index][1])
        self._expanding.remove(index)
        return value

    def _with_keys(self, source: str, group: Node) -> str:
        """Computes each key before grouping, so that what follows can name it."""
        allow_only(group, "all", "expressions")
        nodes = [self._grouped_by(bare(it)) for it in group.expressions]
        if group.args.get("all"):
            for index, (_, output) in enumerate(self._outputs):
                before = self.uses
                if not isinstance(self._output(index), Constant) and self.uses == before:
                    nodes.append(output)
            self.aggregates, self.windows, self.lists = Columns(), Columns(), Columns()
        values, columns = [self.value(it) for it in nodes], Columns()
        if self.lists:
            raise Untranslatable("grouping by unnest() outside a subquery")
        self._groups = {}
        for node, value in zip(nodes, values, strict=True):
            # A column keeps its name, by which a subquery may know it.
            self._groups[value.sql] = value if value.sql.isidentifier() else columns.add(value)
            if not isinstance(node, Value | exp.Column) and not isinstance(value, Constant):
                self._group_nodes[bare(node)] = self._groups[value.sql]
        return extended(source, columns)

    def _grouped_by(self, node: Node) -> Node | Value:
        """Here a column's name comes before an output's."""
        index = node.to_py() - 1 if node.is_int else None
        columns = {field.name.lower() for field in self._input.relation.fields}
        if isinstance(node, exp.Column) and not node.table and node.name.lower() not in columns:
            index = self._output_named(node.name)
        return node if index is None else self._outputs[index][1]

    def _ordered(self, node: Node) -> list[Node]:
        return list(node.args["order"].expressions) if node.args.get("order") else []

    def _keys(self, ordered: Node, fields: list[Field]) -> list[Key]:
        if written(ordered.this) == "COLUMNS(*)":  # ORDER BY ALL
            return [self.key(ordered, field.value) for field in fields]
        return [self.key(ordered, self._sorted_by(ordered.this, fields))]

    def _sorted_by(self, node: Node, fields: list[Field]) -> Value:
        """Here an output's name comes before a column's."""
        node = bare(node)
        if node.is_int:
            return fields[int(node.name) - 1].value
        is_name = isinstance(node, exp.Column) and not node.table
        index = self._output_named(node.name) if is_name else None
        return self.value(node) if index is None else fields[index].value

    def _unnest(self, rows: Relation) -> Relation:
        """Several lists go side by side, the shorter ones filled up with NULL."""
        if not self.lists:
            return rows
        lists = (f"coalesce({sql}, array())" for sql in self.lists)
        place, zipped = Value(new_name(), INTEGER), new_name()
        members = listed(
            f"{zipped}.`{i}` AS {column}" for i, column in enumerate(self.lists.values())
        )
        view = f"posexplode(arrays_zip({listed(lists)})) {new_name()} AS {place}, {zipped}"
        source = f"(SELECT *, {members} FROM {rows.source} LATERAL VIEW {view})"
        return Relation(source, rows.fields, [*rows.order, Key(place)])

    def _limited(self, rows: Relation, node: Node) -> Relation:
        limits = ""
        for word in ("limit", "offset"):
            if given := node.args.get(word):
                allow_only(given, "expression")
                count = known(self.value(given.expression), f"a {word.upper()}")
                # Spark counts in 32 bits.
                limits += f" {word.upper()} {count}" * (word == "offset" or count < 2**31)
        if not limits:
            return rows
        order = clause("ORDER BY", rows.order)
        return rows._replace(source=f"(SELECT * FROM {rows.source}{order}{limits})")


def _first_of_each(rows: Relation, unique: list[Value]) -> Relation:
    window = clause("PARTITION BY", unique) + (clause("ORDER BY", rows.order) or " ORDER BY NULL")
    columns = Columns()
    place = columns.add(Value(f"row_number() OVER ({window})", BIGINT))
    return rows._replace(source=extended(rows.source, columns)).filtered(f"{place} = 1")


def _distinct(rows: Relation, order: list[Key]) -> Relation:
    values = [field.value for field in rows.fields]
    if not {key.value.sql for key in order} <= {value.sql for value in values}:
        return _first_of_each(rows, values)
    rows = rows._replace(order=order).projected()
    return rows._replace(source=f"(SELECT DISTINCT * FROM {rows.source})")
