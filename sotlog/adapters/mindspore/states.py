"""What bytecode capture keeps for each piece of code: its state, its counts and its parts."""

from types import CodeType
from typing import Any

from sotlog.adapters.mindspore import codes, graphs
from sotlog.adapters.mindspore.internals import module
from sotlog.recording import origins
from sotlog.recording.recorder import recorder

# By id: the piece, and its latest row.
_pieces: dict[int, tuple[CodeType, dict[str, object]]] = {}
_inherited: dict[int, tuple[CodeType, dict[str, object]]] = {}


def state_of(code: CodeType) -> dict[str, Any]:
    """Its `code` is only the version that was selected last."""
    return module("_c_expression").get_code_extra(code) or {}


def record_tree(code: CodeType, compile_id: int | None, parent: str | None = None) -> None:
    state = state_of(code)
    version = state.get("code", {})
    if not state:
        return
    _, before = _pieces.get(id(code), (code, {}))
    row = {
        **origins.start_of(code).columns(),
        "name": code.co_name,
        "parent": parent or before.get("parent"),
        "state": state["stat"],
        "compiles": state["compile_count_"],
        "breaks": state["break_count_"],
        "subgraph": graphs.names.get(version.get("phase_")),
    }
    # Read only at the end, because reading it prints all the guards.
    is_final = compile_id is None and id(code) not in _inherited
    calls = version.get("call_count_") if is_final else None
    _pieces[id(code)] = code, row
    if row != before or calls is not None:
        recorder.event("function_state", **row, calls=calls, compile_id=compile_id)
    rewritten = version.get("compiled_code_")
    if rewritten and codes.is_generated(rewritten) and compile_id is not None:
        codes.learn_generated(rewritten, code)
        for piece in filter(codes.is_generated, codes.inner_codes(rewritten)):
            codes.learn_generated(piece, code)
            record_tree(piece, compile_id, code.co_name)


def record_final_counts() -> None:
    for code, _ in list(_pieces.values()):
        record_tree(code, None)
    _pieces.clear()


def leave_parent() -> None:
    """The counts so far are the parent's to report, and they would be part of the child's too."""
    _inherited.update(_pieces)
    _pieces.clear()


def is_known(code: CodeType) -> bool:
    return id(code) in _pieces or id(code) in _inherited
