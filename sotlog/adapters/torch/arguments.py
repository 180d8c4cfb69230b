"""Reads the arguments of a sotlog call out of Dynamo's variables, without guarding on them."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

from sotlog.adapters.torch.internals import module
from sotlog.recording.values import tensor_description

# Makes a value from the inputs that the rewritten function has loaded.
Reader = Callable[[Sequence[Any]], Any]


class Made(NamedTuple):
    """The call that makes an object."""

    function: Callable[..., Any]
    args: list[Any]
    kwargs: dict[str, Any]


def _constant(value: object) -> Reader:
    return lambda values: value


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
            value = variable.original_value()
            if isinstance(value, module("_dynamo.variables.lazy").LazySymNodeFormatString):
                return self.call(value.fmt_var.value.format, [value.sym_node_var], {})
            return self._input(variable.source)
        variable = variable.unwrap()
        is_changed = self._output.side_effects.is_modified(variable) if variable.source else True
        if not is_changed and _is_reachable(variable.source) and not variable.is_tensor():
            return self._input(variable.source)
        return self._built(variable)

    def _input(self, loadable: Any) -> Reader:
        index = len(self.inputs)
        self.inputs.append(loadable)
        return lambda values: values[index]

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
        if isinstance(variable, kinds.BaseListVariable):
            sequence = list if isinstance(variable, kinds.ListVariable) else tuple
            return self.call(lambda *items: sequence(items), variable.items, {})
        if isinstance(variable, kinds.ConstDictVariable):
            pairs = [(self.read(key.vt), self.read(item)) for key, item in variable.items.items()]
            return lambda values: {key(values): item(values) for key, item in pairs}
        if variable.is_python_constant():
            return _constant(variable.as_python_constant())
        return self._object(variable)

    def _object(self, variable: Any) -> Reader:
        """One that was made or changed in the function stands for the attributes set there."""
        attributes = self._output.side_effects.store_attr_mutations.get(variable)
        if attributes:
            return self.call(dict, [], attributes)
        return _constant(f"<{variable.python_type_name()}>")

    def _tensor(self, example: Any) -> Reader:
        sizes = [self._number(size) or _constant(None) for size in example.shape]
        dtype = example.dtype
        return lambda values: tensor_description([size(values) for size in sizes], dtype)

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
