"""Whole queries: their tables, joins and unions."""

import functools
from collections.abc import Callable, Mapping
from typing import NamedTuple

import duckdb
from duckdb.sqltypes import BIGINT, INTEGER, VARCHAR
from sqlglot import exp

from sotlog.analysis.spark.translation.casts import cast
from sotlog.analysis.spark.translation.parsing import (
    Node,
    Untranslatable,
    allow_only,
    parse,
    refusal,
    written,
)
from sotlog.analysis.spark.translation.relations import (
    Field,
    Key,
    Relation,
    listed,
    new_name,
)
from sotlog.analysis.spark.translation.selects import Input, Select
from sotlog.analysis.spark.translation.values import Binder, Value, element, spark_type
from sotlog.core import schema
from sotlog.storage.engine import Connection, literal

_CLAUSES = ("with_", "order", "limit", "offset")
_OF_SELECT = ("expressions", "from_", "joins", "where", "group", "having", "qualify", "distinct")
_JOIN_KINDS = ("", "INNER", "OUTER", "CROSS", "SEMI", "ANTI")
_ONE_ROW = Input(Relation("(SELECT 1)", [], []), [])


class Translation(NamedTuple):
    """`{name}` in the source stands for a stored table, or for the rows of a query in `local`."""

    relation: Relation
    # DuckDB answers these, which read no stored table. Their columns have Spark's names.
    local: dict[str, str]


class _Scope(NamedTuple):
    ctes: Mapping[str, Callable[[], Relation]]
    # The SELECT whose columns a subquery may use.
    outer: Select | None


def is_local(node: Node, ctes: Mapping[str, object]) -> bool:
    """Whether it reads no stored table. The rows of `runs` are known here."""
    stored = set(schema.table_names()) - {"runs"}
    tables = (it for it in node.find_all(exp.Table) if isinstance(it.this, exp.Identifier))
    return {table.name.lower() for table in tables}.isdisjoint({*stored, *ctes})


class Translator:
    def __init__(
        self, connection: Connection, view_sql: Callable[[schema.Table], str], run_ids: list[str]
    ) -> None:
        self._connection, self._binder = connection, Binder(connection)
        self._view_sql, self._run_ids = view_sql, run_ids
        self._views: dict[str, Relation] = {}
        self._local: dict[str, str] = {}

    def translate(self, node: Node) -> Translation:
        return Translation(self._query(node, _Scope({}, None)), self._local)

    def _select(self, source: Input, scope: _Scope) -> Select:
        def subquery(node: Node, outer: Select) -> Relation:
            return self._query(node, scope._replace(outer=outer))

        return Select(self._binder, source, scope.outer, subquery)

    def _query(self, node: Node, scope: _Scope) -> Relation:
        if isinstance(node, exp.Subquery):
            allow_only(node, "this", "alias")
            return self._query(node.this, scope)
        if is_local(node, scope.ctes) and (local := self._answered_here(written(node))):
            return local
        if ctes := node.args.get("with_"):
            if ctes.args.get("recursive"):
                raise Untranslatable("WITH RECURSIVE")
            for cte in ctes.expressions:
                translated = functools.cache(functools.partial(self._cte, cte, scope))
                scope = scope._replace(ctes={**scope.ctes, cte.alias.lower(): translated})
        if isinstance(node, exp.SetOperation):
            allow_only(node, *_CLAUSES, "this", "expression", "distinct", "by_name")
            rows = self._combined(node, scope)
            if not any(map(node.args.get, _CLAUSES[1:])):
                return rows
            return self._select(Input(rows, []), scope).relation(node)
        if not isinstance(node, exp.Select):
            raise refusal(node)
        allow_only(node, *_CLAUSES, *_OF_SELECT)
        source = self._from(node.args["from_"].this, scope) if node.args.get("from_") else _ONE_ROW
        return self._select(self._with_joins(source, node, scope), scope).relation(node)

    def _cte(self, node: Node, scope: _Scope) -> Relation:
        return _aliased(self._query(node.this, scope), node, "").relation

    def _answered_here(self, sql: str) -> Relation | None:
        """None if it needs the columns of a query around it."""
        try:
            bound = self._connection.sql(sql)
        except (duckdb.BinderException, duckdb.CatalogException):
            return None
        pairs = zip(bound.columns, bound.types, strict=True)
        fields = [Field(name, Value(new_name(), kind)) for name, kind in pairs]
        name, place = new_name(), Value(new_name(), BIGINT)
        columns = listed(field.value for field in fields)
        self._local[name] = (
            f"SELECT *, row_number() OVER () AS {place} FROM ({sql}) AS t({columns})"
        )
        typed = (f"CAST({it.value} AS {spark_type(it.value.type)}) AS {it.value}" for it in fields)
        return Relation(f"(SELECT {listed(typed)}, {place} FROM {{{name}}})", fields, [Key(place)])

    def _stored(self, table: schema.Table) -> Relation:
        columns = {
            it.name: Value(f"`{it.name}`", duckdb.sqltype(it.sql_type))
            for it in table.stored_columns
        }
        # The order of the files, and of the rows in each.
        order = [Key(Value("_segment", VARCHAR)), Key(Value("_row", BIGINT))]
        if table.kind:  # Unlike a row's number in its file, `seq` goes on through the segments.
            order = [Key(columns["process"]), Key(columns["seq"])]
        if len(self._run_ids) > 1:
            ids = self._binder.constant(f"list_value({listed(map(literal, self._run_ids))})")
            order.insert(0, Key(Value(f"array_position({ids}, `run_id`)", BIGINT)))
        fields = [Field(name, value) for name, value in columns.items()]
        return Relation(f"{{{table.name}}}", fields, order)

    def _table(self, node: Node, scope: _Scope) -> Relation:
        name, space = node.name.lower(), node.db.lower()
        if not space and name in scope.ctes:
            return scope.ctes[name]()
        if name not in schema.table_names() or space not in ("", "main", "stored"):
            raise refusal(node)
        if space == "stored":
            return self._stored(schema.table(name))
        if name not in self._views:
            sql = "FROM runs" if name == "runs" else self._view_sql(schema.table(name))
            self._views[name] = self._query(parse(self._connection, sql), _Scope({}, None))
        return self._views[name]

    def _from(self, node: Node, scope: _Scope) -> Input:
        allow_only(node, "this", "db", "alias", "joins", "expressions")
        inner, name = node.this, ""
        if isinstance(node, exp.Subquery) and not isinstance(inner, exp.Select | exp.SetOperation):
            source = self._from(inner, scope)  # Joins in brackets.
            source = _aliased(source.relation, node, "") if node.alias else source
        elif isinstance(inner, exp.Unnest):
            source = self._from(inner, scope)
        else:
            rows: Relation | None
            if isinstance(node, exp.Subquery):
                rows = self._query(inner, scope)
            elif isinstance(node, exp.Unnest):
                rows, name = self._unnested(node, scope), "unnest"
            elif isinstance(inner, exp.Identifier):
                rows, name = self._table(node, scope).projected(), node.name
            else:
                rows, name = self._answered_here(f"FROM {written(inner)}"), inner.name
            if rows is None:
                raise refusal(node)
            source = _aliased(rows, node, name)
        return self._with_joins(source, node, scope)

    def _unnested(self, node: Node, scope: _Scope) -> Relation:
        items = self._select(_ONE_ROW, scope).value(node.expressions[0])
        if len(node.expressions) > 1 or items.family != "list":
            raise refusal(node)
        place, item = Value(new_name(), INTEGER), Value(new_name(), element(items.type))
        source = f"(SELECT * FROM posexplode({items}) AS {new_name()}({place}, {item}))"
        return Relation(source, [Field("unnest", item)], [Key(place)])

    def _with_joins(self, source: Input, node: Node, scope: _Scope) -> Input:
        for join in node.args.get("joins") or []:
            source = self._joined(source, join, scope)
        return source

    def _joined(self, left: Input, join: Node, scope: _Scope) -> Input:
        allow_only(join, "this", "on", "using", "side", "kind", "method")
        if join.kind not in _JOIN_KINDS or join.method not in ("", "NATURAL"):
            raise refusal(join)
        beside = self._select(left, scope)
        right = self._from(join.this, scope._replace(outer=beside))
        ours, theirs = list(left.relation.fields), list(right.relation.fields)
        both = Input(left.relation._replace(fields=ours + theirs), left.qualified + right.qualified)
        select = self._select(both, scope)
        tests = [str(select.condition(join.args["on"]))] if join.args.get("on") else []
        shared = [it.name.lower() for it in join.args.get("using") or []]
        if join.method:
            shared = [name for name in _names(ours) if name in _names(theirs)]
        for name in shared:
            index, other = _names(ours).index(name), theirs.pop(_names(theirs).index(name))
            a, b = select.alike([ours[index].value, other.value])
            tests.append(f"{a} = {b}")
            merged = {"RIGHT": other.value, "FULL": Value(f"coalesce({a}, {b})", a.type)}
            ours[index] = ours[index]._replace(value=merged.get(join.side, ours[index].value))
        only_filters = join.kind in ("SEMI", "ANTI")
        words = f"LEFT {join.kind}" if only_filters else join.side
        lateral = "LATERAL " * beside.is_used_from_within
        source = (
            f"(SELECT * FROM {left.relation.source} {words} JOIN {lateral}{right.relation.source}"
            f" ON {' AND '.join(tests) or 'true'})"
        )
        if only_filters:
            return left._replace(relation=left.relation._replace(source=source))
        order = left.relation.order + right.relation.order
        return both._replace(relation=Relation(source, ours + theirs, order))

    def _branches(self, node: Node, scope: _Scope) -> list[Relation]:
        """A chain of one kind of UNION ALL is taken at once."""
        first = node.this
        is_chain = (
            type(first) is type(node) is exp.Union
            and not any(map(first.args.get, (*_CLAUSES, "distinct")))
            and bool(first.args.get("by_name")) == bool(node.args.get("by_name"))
        )
        before = self._branches(first, scope) if is_chain else [self._query(first, scope)]
        return [*before, self._query(node.expression, scope)]

    def _combined(self, node: Node, scope: _Scope) -> Relation:
        branches, by_name = self._branches(node, scope), node.args.get("by_name")
        keeps_order = isinstance(node, exp.Union) and not node.args.get("distinct")
        names: dict[object, str] = {}
        keys: dict[object, Key] = {}
        rows: list[dict[object, Value]] = []
        for number, branch in enumerate(branches):
            row: dict[object, Value] = {}
            rows.append(row)
            for index, field in enumerate(branch.fields):
                row[slot := field.name.lower() if by_name else index] = field.value
                names.setdefault(slot, field.name)
            order = [Key(Value(str(number), INTEGER)), *branch.order] if keeps_order else []
            for index, key in enumerate(order):
                row[place := (index, str(key.value.type), *key[1:])] = key.value
                keys.setdefault(place, key)
        columns = {
            slot: Value(new_name(), self._binder.union_type([r[slot] for r in rows if slot in r]))
            for slot in (*names, *sorted(keys, key=lambda place: place[0]))  # type: ignore[index]
        }

        def select(branch: Relation, row: dict[object, Value]) -> str:
            given = {slot: cast(self._binder, row[slot], columns[slot].type) for slot in row}
            values = (f"{given.get(slot, 'NULL')} AS {column}" for slot, column in columns.items())
            return f"SELECT {listed(values)} FROM {branch.source}"

        operator = f" {node.key.upper()}{'' if node.args.get('distinct') else ' ALL'} "
        return Relation(
            f"({operator.join(map(select, branches, rows))})",
            [Field(name, columns[slot]) for slot, name in names.items()],
            [keys[slot]._replace(value=columns[slot]) for slot in columns if slot in keys],
        )


def _names(fields: list[Field]) -> list[str]:
    return [field.name.lower() for field in fields]


def _aliased(rows: Relation, node: Node, table: str) -> Input:
    given, fields = node.alias_column_names, list[Field]()
    for index, field in enumerate(rows.fields):
        name = wanted = given[index] if index < len(given) else field.name
        copies = 0
        while name.lower() in _names(fields):  # As DuckDB tells them apart.
            name = f"{wanted}_{(copies := copies + 1)}"
        fields.append(Field(name, field.value, (node.alias or table).lower()))
    return Input(rows._replace(fields=fields), fields)
