"""What the records of a trace are: their compile, their stage, their timings and settings."""

import re
from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

import orjson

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
}
CACHE_LOOKUP = re.compile(r"(\w+)_cache_(hit|miss|bypass)")
# They repeat what another record says, or are torch's own glue code.
REDUNDANT = re.compile(
    r"describe_(?:storage|tensor|source)|str|torch_version|dynamo_error|fx_graph_runnable"
    r"|.*_(?:ORIGINAL|MODIFIED)_BYTECODE|torch\._functorch\.config|aot_forward_graph_fw_metadata"
    r"|backward_(?:pro|epi)logue|compiled_f(?:unction|n)_\w+|runtime_wrapper_orchestration"
)
CONFIGS = {
    "dynamo_config": "torch._dynamo.config",
    "inductor_config": "torch._inductor.config",
    "functorch_config": "torch._functorch.config",
    "compiler_config": "torch.compiler.config",
}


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
    parts = [str(metadata[key]) for key in ("frame_id", "frame_compile_id") if key in metadata]
    if "compiled_autograd_id" in metadata:
        parts.insert(0, f"!{metadata['compiled_autograd_id']}")
    return "/".join(parts) or None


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
        if value is not None:
            yield f"{module}.{key}", str(value)


class Phases:
    """Pairs the begin and end events of torch's timers."""

    def __init__(self) -> None:
        self._open: list[tuple[str, float]] = []

    def feed(self, payload: str) -> Phase | None:
        event = orjson.loads(payload)
        name, kind = event["name"], event["ph"]
        if kind == "B":
            self._open.append((name, event["ts"]))
        elif kind == "E" and any(name == begun for begun, _ in self._open):
            while (last := self._open.pop())[0] != name:
                continue
            parent = self._open[-1][0] if self._open else None
            return Phase(name, parent, (event["ts"] - last[1]) / 1e3)
        return None
