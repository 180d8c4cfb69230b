"""Reads the arguments of a sotlog call out of Dynamo's variables, without guarding on them."""

import functools
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

from sotlog.adapters.torch.internals import module
from sotlog.adapters.torch.pending import parts_of, with_parts
from sotlog.recording.arrays import TracedTensor
from sotlog.recording.limits import MAX_NESTING

# Makes a value from the inputs that the rewritten function has loaded.
Reader = Callable[[Sequence[Any]], Any]


class Made(NamedTuple):
    """The call that makes an object."""

    function: Callable[..., Any]
    args: list[Any]
    kwargs: dict[str, Any]


def _constant(value: object) -> Reader:
    return lambda values: value


def _part(load: Reader, key: object) -> Reader:
    return lambda values: parts_of(load(values)).get(key)


def _with_parts(load: Reader, changes: dict[Any, Reader]) -> Reader:
    return lambda values: with_parts(
        load(values), {key: read(values) for key, read in changes.items()}
    )


def _exception(kind: type, *args: object) -> object:
    """The user's `__init__` may take other arguments than those that it keeps."""
    base: Any = next(base for base in kind.__mro__ if base.__module__ == "builtins")
    error = base.__new__(kind, *args)
    base.__init__(error, *args)
    return error


def _sequence(kind: Any, *items: object) -> object:
    if issubclass(kind, tuple) and hasattr(kind, "_fields"):
        return tuple.__new__(kind, items)
    return list(items) if issubclass(kind, list) else items


def _is_reachable(source: Any) -> bool:
    """Whether it leads to a variable that exists before the graph runs."""
    sources = module("_dynamo.source")
    while isinstance(source, module("_guards").ChainedSource):
        source = source.base
    return isinstance(source, sources.LocalSource | sources.GlobalSource)


class Arguments:
    def __init__(self, tx: Any) -> None:
        self._output = tx.output
        # Dynamo's sources of values, and its variables for numbers that the graph computes.
        self.inputs: list[Any] = []
        self.may_use_graph = True
        self.uses_graph = False
        self._open: set[int] = set()

    def call(self, function: Callable[..., Any], args: Any, kwargs: dict[str, Any]) -> Reader:
        positional = list(map(self.read, args))
        named = {name: self.read(variable) for name, variable in kwargs.items()}
        return lambda values: function(
            *(read(values) for read in positional),
            **{name: read(values) for name, read in named.items()},
        )

    def read(self, variable: Any) -> Reader:
        # Nearly any other question about an unrealized variable, `isinstance` too, adds a guard.
        if not variable.is_realized():
            return self._unrealized(variable)
        variable = variable.unwrap()
        if self._is_unchanged(variable) and not variable.is_tensor():
            return self._existing(variable.source)
        if id(variable) in self._open:
            return _constant("<circular reference>")
        self._open.add(id(variable))
        try:
            return self._built(variable)
        finally:
            self._open.remove(id(variable))

    def _unrealized(self, variable: Any) -> Reader:
        value = variable.original_value()
        if isinstance(value, module("_dynamo.variables.lazy").LazySymNodeFormatString):
            return self.call(value.fmt_var.value.format, [value.sym_node_var], {})
        if variable.source is None:  # Such as `step + 1`, while nothing depends on its value.
            return self.call(variable._cache.op, variable._cache.args, {})
        return self._existing(variable.source)

    def _is_unchanged(self, variable: Any) -> bool:
        is_input = _is_reachable(variable.source)
        return is_input and not self._output.side_effects.is_modified(variable)

    def _input(self, loadable: Any) -> Reader:
        index = len(self.inputs)
        self.inputs.append(loadable)
        return lambda values: values[index]

    def _existing(self, source: Any) -> Reader:
        """An input, as it is at this point of the function."""
        load, effects = self._input(source), self._output.side_effects
        if not any(v.source and effects.is_modified(v) for v in effects.id_to_variable.values()):
            return load
        return self._changed(self._output.resolve_source_value(source), load, ()) or load

    def _changed(self, value: object, load: Reader, parents: tuple[int, ...]) -> Reader | None:
        """None unless the function has changed the value, or anything in it."""
        effects = self._output.side_effects
        variable = effects.id_to_variable.get(id(value))
        if variable is not None and not variable.is_tensor() and effects.is_modified(variable):
            return self.read(variable)
        changes = self._changed_parts(value, load, parents)
        return _with_parts(load, changes) if changes else None

    def _changed_parts(
        self, value: object, load: Reader, parents: tuple[int, ...]
    ) -> dict[Any, Reader]:
        if id(value) in parents or len(parents) >= MAX_NESTING:
            return {}
        readers = {
            key: self._changed(part, _part(load, key), (*parents, id(value)))
            for key, part in parts_of(value).items()
        }
        return {key: reader for key, reader in readers.items() if reader}

    def _built(self, variable: Any) -> Reader:
        kinds = module("_dynamo.variables")
        if made := vars(variable).get("made"):
            return self.call(*made)
        if isinstance(variable, kinds.SymNodeVariable):
            return self._number(variable.sym_num) or self._from_graph(variable)
        if isinstance(variable, kinds.UnspecializedPythonVariable):
            return self._from_graph(variable)
        if variable.is_tensor():
            return self._tensor(variable.as_proxy().node.meta["example_value"])
        if isinstance(variable, kinds.StringFormatVariable):
            return self.call(variable.format_string.format, variable.sym_args, variable.sym_kwargs)
        if isinstance(variable, kinds.ExceptionVariable):
            return self.call(functools.partial(_exception, variable.exc_type), variable.args, {})
        if container := self._container(variable):
            return container
        if isinstance(variable, kinds.UserDefinedObjectVariable):
            return self._object(variable)
        if variable.is_python_constant():
            return _constant(variable.as_python_constant())
        return _constant(f"<{variable.python_type_name()}>")

    def _container(self, variable: Any) -> Reader | None:
        kinds = module("_dynamo.variables")
        if isinstance(variable, kinds.RangeVariable):
            return self.call(range, variable.items, {})
        if isinstance(variable, kinds.BaseListVariable):
            return self.call(
                functools.partial(_sequence, variable.python_type()), variable.items, {}
            )
        if isinstance(variable, module("_dynamo.variables.sets").BaseSetVariable):
            return self.call(lambda *items: list(items), [key.vt for key in variable.items], {})
        if isinstance(variable, kinds.DictViewVariable):
            return self.call(lambda *items: list(items), variable.view_items_vt, {})
        if isinstance(variable, kinds.MappingProxyVariable):
            return self.read(variable.dv_dict)
        if isinstance(variable, kinds.ConstDictVariable):
            pairs = [(self.read(key.vt), self.read(item)) for key, item in variable.items.items()]
            return lambda values: {key(values): item(values) for key, item in pairs}
        return None

    def _object(self, variable: Any) -> Reader:
        """One that was made or changed in the function."""
        value, kind = variable.value, type(variable.value)
        attributes = self._output.side_effects.store_attr_mutations.get(variable)
        if not attributes:
            is_constant = variable.is_python_constant()
            return _constant(variable.as_python_constant() if is_constant else f"<{kind.__name__}>")
        load = self._input(variable.source) if _is_reachable(variable.source) else _constant(value)
        changes = {name: self.read(attribute) for name, attribute in attributes.items()}
        return _with_parts(load, self._changed_parts(value, load, ()) | changes)

    def _tensor(self, example: Any) -> Reader:
        sizes = [self._number(size) or _constant(None) for size in example.shape]
        dtype = example.dtype
        return lambda values: TracedTensor([size(values) for size in sizes], dtype)

    def _number(self, number: Any) -> Reader | None:
        """None if it depends on data, and not only on sizes and Python numbers."""
        if isinstance(number, int | float):
            return _constant(number)
        expression, known = number.node.expr, self._output.shape_env.var_to_sources
        sources = {symbol: known.get(symbol, [None])[0] for symbol in expression.free_symbols}
        if not all(map(_is_reachable, sources.values())):
            return None
        readers = {symbol: self._input(source) for symbol, source in sources.items()}
        kind = number.node.pytype
        return lambda values: kind(
            expression.xreplace({symbol: read(values) for symbol, read in readers.items()})
        )

    def _from_graph(self, variable: Any) -> Reader:
        if not self.may_use_graph:
            return _constant("<computed in the graph>")
        self.uses_graph = True
        return self._input(variable)
