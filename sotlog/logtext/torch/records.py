"""What the records of a trace are: their compile, their stage, their timings and settings."""

import re
from collections.abc import Callable, Iterator, Mapping
from typing import Any, NamedTuple

import orjson

from sotlog.logtext.torch.guards import readable

ENVELOPE = frozenset(
    {"rank", "frame_id", "frame_compile_id", "attempt", "has_payload", "compiled_autograd_id"}
    | {"subgraph_name", "stack"}
)
# From a record's name to its stage and dialect. `{}` is the direction of the graph.
STAGES = {
    "dynamo_output_graph": ("captured", "fx"),
    "before_pre_grad_graph": ("pregrad_before_passes", "fx"),
    "after_pre_grad_graph": ("pregrad_after_passes", "fx"),
    "aot_joint_graph": ("joint", "fx"),
    "aot_inference_graph": ("forward", "fx"),
    "aot_forward_graph": ("forward", "fx"),
    "aot_backward_graph": ("backward", "fx"),
    "before_post_grad_graph": ("{}_before_passes", "fx"),
    "after_post_grad_graph": ("{}_after_passes", "fx"),
    "inductor_post_grad_graph": ("{}_after_passes", "fx"),
    "inductor_output_code": ("{}_code", "python"),
    "inductor_provenance_tracking_node_mappings": ("provenance", "provenance"),
}
CACHE_LOOKUP = re.compile(r"(\w+)_cache_(hit|miss|bypass)")
# They repeat what another record says, or are torch's own glue code.
REDUNDANT = re.compile(
    r"describe_(?:storage|tensor|source)|str|torch_version|dynamo_error|fx_graph_runnable"
    r"|.*_(?:ORIGINAL|MODIFIED)_BYTECODE|torch\._functorch\.config|aot_forward_graph_fw_metadata"
    r"|backward_(?:pro|epi)logue|compiled_f(?:unction|n)_\w+|runtime_wrapper_orchestration"
    r"|aot_autograd_runtime_wrappers"
)
CONFIGS = {
    "dynamo_config": "torch._dynamo.config",
    "inductor_config": "torch._inductor.config",
    "functorch_config": "torch._functorch.config",
    "compiler_config": "torch.compiler.config",
}
# They name places on one machine, or count its cores.
_INCIDENTAL_SETTINGS = ("_dir", "_dir_root", "_path", "compile_threads")
FILE_COMMENT = re.compile(r" File: (.+?)(?=:\d+(?: in |, code: ))")


class Phase(NamedTuple):
    name: str
    parent: str | None
    duration_ms: float


def name_and_body(metadata: Mapping[str, Any]) -> tuple[str, Any]:
    """An artifact goes by its own name."""
    kind = next((key for key in metadata if key not in ENVELOPE), "stack")
    body = metadata[kind]
    return (body["name"] if kind == "artifact" else kind), body


def compile_id_of(metadata: Mapping[str, Any]) -> str | None:
    """As torch spells it: `2/0`, or `!1/2/0` under compiled autograd."""
    frame, autograd = metadata.get("frame_id"), metadata.get("compiled_autograd_id")
    own = None if frame is None else f"{frame}/{metadata.get('frame_compile_id')}"
    return own if autograd is None else "/".join(filter(None, (f"!{autograd}", own)))


def with_paths(graph: str, stored_path: Callable[[str], str]) -> str:
    return FILE_COMMENT.sub(lambda found: f" File: {stored_path(found[1])}", graph)


def symbol_columns(name: str, body: Any) -> dict[str, object] | None:
    """None for a record that is not about a symbol."""
    if name == "create_symbol":
        source, value = readable(body["source"]), body["val"]
        return {"change": "created", "expression": body["symbol"], "source": source, "value": value}
    if name == "symbolic_shape_specialization":
        source, value = ", ".join(map(readable, body["sources"])), body["value"]
        return {"change": "fixed", "expression": body["symbol"], "source": source, "value": value}
    return {"change": "guarded", "expression": body["expr"]} if name == "guard_added_fast" else None


def stage_of(name: str, text: str) -> tuple[str, str]:
    stage, dialect = STAGES[name]
    return stage.format("backward" if "tangents_" in text else "forward"), dialect


def cache_lookup(cache: str, outcome: str, payload: str) -> dict[str, object]:
    details = orjson.loads(payload)
    reason = details.get("cache_bypass_reason") or details.get("cache_status_detailed") or outcome
    is_hit = outcome == "hit"
    reason = None if is_hit else reason
    return {"cache": cache, "hit": is_hit, "reason": reason, "key": details.get("key")}


def config_settings(module: str, text: str) -> Iterator[tuple[str, str]]:
    """Lists are often sets, whose order changes from run to run."""
    for key, value in orjson.loads(text).items():
        if isinstance(value, list):
            value = sorted(value, key=str)
        if value is not None and not key.endswith(_INCIDENTAL_SETTINGS):
            yield f"{module}.{key}", str(value)


def timer_ns(event: Mapping[str, Any]) -> int:
    """In whole microseconds, as times are stored. So a phase's end and length give its start."""
    return int(event["ts"]) * 1000


class Phases:
    """Pairs the begin and end events of torch's timers."""

    def __init__(self) -> None:
        self._open: list[tuple[str, int]] = []

    def feed(self, event: Mapping[str, Any]) -> Phase | None:
        name, kind, begun = event["name"], event["ph"], self._open
        if kind == "B":
            begun.append((name, timer_ns(event)))
        elif kind == "E" and begun and (begun[-1][0] == name or name in dict(begun)):
            while (last := begun.pop())[0] != name:
                continue
            return Phase(name, begun[-1][0] if begun else None, (timer_ns(event) - last[1]) / 1e6)
        return None
