"""What the messages of TORCH_LOGS say about compiles. They mark neither a beginning nor an end."""

import collections
import re

from sotlog.importing.formats.torch.compiles import Compiles
from sotlog.importing.formats.torch.notes import Compile, End, Failed
from sotlog.importing.scanning.rows import ImportedRun, Process, Spot
from sotlog.logtext.torch import guards, records
from sotlog.logtext.torch.breaks import Break, Frame, Reason, parse_break

_TRACING = re.compile(r"Step \d+: torchdynamo start tracing (\S+) (.+):(\d+)")
_BYTECODE = re.compile(r"ORIGINAL BYTECODE (\S+) (.+) line (\d+)")
_RECOMPILING = re.compile(r"Recompiling function (\S+) in (.+):(\d+)")
_LIMIT = re.compile(
    r"torch\._dynamo hit config\.(\w+) \(\d+\)\n +function: '(.*)' \((.+):(\d+)\)"
    r"(?:\n +last reason: (.*))?"
)
# torch 2.1 prints a tuple, before the compile has an id.
_OLDEST_RECOMPILING = re.compile(
    r"""\('Recompiling function (.+) in (.+):(\d+)', .triggered by .*? failure: (.*).\)"""
)
_REASON = re.compile(r"^    - (.*)", re.MULTILINE)
_GRAPH = re.compile(r"TRACED GRAPH\n ===== (.*?) =====\n.*?((?:class|def) (?s:.*))")
_CODE = re.compile(r"Output code: ?\n")
_OP_PLACE = re.compile(r" File: (.+?):\d+ in ([^,\n]+)")
_TITLES = (
    ("__compiled_fn", "dynamo_output_graph"),
    ("Joint graph", "aot_joint_graph"),
    ("Forward graph", "aot_forward_graph"),
    ("Backward graph", "aot_backward_graph"),
    ("BEFORE PRE GRAD", "before_pre_grad_graph"),
    ("AFTER POST GRAD", "after_post_grad_graph"),
)
# A function may be named only when it is compiled again, so a compile waits for so many others.
_WAITING = 200


class Messages:
    """Of one process."""

    def __init__(self, run: ImportedRun, process: Process) -> None:
        self._run, self._compiles = run, Compiles(run, process)
        self._waiting: collections.OrderedDict[int, Compile] = collections.OrderedDict()
        self._ends: dict[int, End] = {}
        self._announced: tuple[re.Match[str], Spot] | None = None
        self._stacks: dict[tuple[str, int], Frame] = {}

    def take(
        self, native_id: str | None, restarts: int, artifact: str | None, text: str, at: Spot
    ) -> None:
        if not native_id:
            if found := _OLDEST_RECOMPILING.match(text):
                self._announced = found, at
            if not _LIMIT.match(text):
                return
            native_id = "-"
        if found := _TRACING.match(text) or _BYTECODE.match(text) or _RECOMPILING.match(text):
            compile = self._compile(native_id, restarts, at)
            compile.code.start = Frame(found[2], int(found[3]), found[1])
            if found.re is _RECOMPILING:
                compile.failures, compile.failures_at = (
                    guards.failures_of(_REASON.findall(text)),
                    at,
                )
        elif found := _LIMIT.match(text):
            compile = self._compile(native_id, restarts, at)
            compile.code.start = Frame(found[3], int(found[4]), found[2])
            compile.failures = compile.failures or guards.failures_of(
                [found[5]] if found[5] else []
            )
            self._give_up(compile, Reason(found[1], found[1]), at)
        elif artifact == "graph_breaks" and text.startswith("Graph break"):
            compile, stop = self._compile(native_id, restarts, at), parse_break(text)
            compile.stop = at, self._with_known_stack(stop)
            if stop.obstacle or "Skipping the function" in text:
                self._give_up(compile, stop.reason, at)
        elif artifact == "guards" and (listed := guards.parse_guards(text)):
            self._compile(native_id, restarts, at, is_late=True).guards = at, listed
        elif found := _GRAPH.match(text):
            if name := next((name for title, name in _TITLES if found[1].startswith(title)), None):
                self._add_print(native_id, restarts, name, found[2], at)
        elif artifact == "output_code" and (found := _CODE.match(text)):
            self._add_print(native_id, restarts, "inductor_output_code", text[found.end() :], at)

    def finish(self) -> None:
        while self._waiting:
            self._end(self._waiting.popitem(last=False)[1])

    def _compile(
        self, native_id: str, restarts: int, at: Spot, *, is_late: bool = False
    ) -> Compile:
        """`is_late` is for a message that follows the graph. Any other then begins a compile."""
        compile = self._compiles.by_id.get(native_id)
        if compile and not is_late:
            has_graph = any(stage == "captured" for _, stage, _, _ in compile.prints)
            # One that only broke has no graph, and is over once another has begun.
            is_left = compile.stop is not None and compile is not next(
                reversed(self._waiting.values())
            )
            is_done = has_graph or is_left or compile.compile_id in self._ends
            is_over = restarts < compile.restarts or (is_done and restarts == compile.restarts)
            compile = None if compile.has_ended or is_over else compile
        if compile is None:
            compile = self._compiles.begin(native_id, at)
            self._waiting[compile.compile_id] = compile
            if self._announced:
                (found, compile.failures_at), self._announced = self._announced, None
                compile.code.start = Frame(found[2], int(found[3]), found[1])
                compile.failures = guards.failures_of([found[4]])
            self._run.reports |= {"graph_break", "fallback", "recompile"}
            if len(self._waiting) > _WAITING:
                self._end(self._waiting.popitem(last=False)[1])
        compile.catch_up(restarts)
        return compile

    def _add_print(self, native_id: str, restarts: int, name: str, text: str, at: Spot) -> None:
        is_captured = name == "dynamo_output_graph"
        compile = self._compile(native_id, restarts, at, is_late=not is_captured)
        self._compiles.add_print(compile, at, *records.stage_of(name, text), text)
        if is_captured:
            self._run.reports.add("subgraph")

    def _give_up(self, compile: Compile, reason: Reason, at: Spot) -> None:
        self._ends[compile.compile_id] = End(at, failed=Failed(reason, None, is_survived=True))

    def _with_known_stack(self, stop: Break) -> Break:
        """Only the first report of a line has its function and its text."""
        for frame in stop.stack:
            if frame.name:
                self._stacks[frame.file, frame.line] = frame
        return stop._replace(stack=[self._stacks.get(frame[:2], frame) for frame in stop.stack])

    def _end(self, compile: Compile) -> None:
        graph = next((text for _, stage, _, text in compile.prints if stage == "captured"), "")
        # The function is not named, but all its ops are of one.
        if not compile.code.start and len(places := set(_OP_PLACE.findall(graph))) == 1:
            file, name = places.pop()
            compile.code.start = Frame(file, 0, name)
        end = self._ends.pop(compile.compile_id, None) or End(compile.at, shows_graphs=False)
        self._compiles.end(compile, end)
