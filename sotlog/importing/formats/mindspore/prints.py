"""IR files. Each graph goes to the compile that a log told of, or else gets one of its own."""

import collections
import os
import re

from sotlog.importing.formats.mindspore.attempts import UNKNOWN
from sotlog.importing.formats.mindspore.folders import Stages, final_stage, graphs_in
from sotlog.importing.formats.mindspore.graphs import Compiled, Graphs, all_graphs
from sotlog.importing.formats.mindspore.places import Place
from sotlog.importing.scanning.rows import ImportedRun, Spot
from sotlog.importing.scanning.rules import Dump
from sotlog.logtext.mindspore.captures import CodeName
from sotlog.logtext.mindspore.prints import Entry, as_stored, entry_of, parse_entry, start_of
from sotlog.recording.masking import masker

_BEGINNING = re.compile(r"\s*+# ?IR entry *+: @")
# A graph's name has the name of its code with or without this.
_COUNTER = re.compile(r"\A\d+I\.")


def is_print(path: str, head: str) -> bool:
    return bool(_BEGINNING.match(head))


def read(run: ImportedRun, dumps: list[Dump]) -> list[Dump]:
    folders = collections.defaultdict(list)
    for dump in dumps:
        folders[dump.rank, os.path.dirname(dump.log_file)].append(dump)
    owners: dict[int | None, Graphs] = {}
    for (rank, _), files in folders.items():
        if rank not in owners:
            owners[rank] = _owner(run, rank, list(owners.values()))
        _Folder(run, owners[rank]).read(graphs_in(files))
    return []


def _owner(run: ImportedRun, rank: int | None, taken: list[Graphs]) -> Graphs:
    """A job of one process saves into `rank_0`, though its log has no rank."""
    free = [
        graphs
        for graphs in run.shared(all_graphs)
        if graphs not in taken
        and (graphs.process.rank == rank or None in (graphs.process.rank, rank))
    ]
    if not free:
        return Graphs(run, run.new_process(rank))
    return max(free, key=lambda graphs: (bool(graphs.compiled), graphs.process.rank == rank))


def _key(mode: str, name: str) -> tuple[str, str]:
    return mode, _COUNTER.sub("", name)


class _Folder:
    def __init__(self, run: ImportedRun, graphs: Graphs) -> None:
        self._run, self._graphs = run, graphs
        waiting = [compiled for compiled in graphs.compiled if not compiled.has_prints]
        self._by_entry = {compiled.entry: compiled for compiled in waiting}
        self._by_number = [compiled for compiled in graphs.compiled if compiled.mode == "bytecode"]
        self._by_code = collections.defaultdict[tuple[str, str], list[Compiled]](list)
        for compiled in waiting:
            self._by_code[_key(compiled.mode, compiled.name)].append(compiled)
        self._versions = collections.Counter[CodeName]()
        # How many graphs of bytecode capture have come without a gap, and the compile of the last.
        self._gapless, self._latest_id = 0, -1

    def read(self, graphs: list[Stages]) -> None:
        has_finals = any(map(final_stage, graphs))
        for stages in graphs:
            final = final_stage(stages)
            # Beside whole graphs, one without an end is of a compile that failed.
            telling = final or (None if has_finals else next(iter(stages)))
            text = stages[telling].text() if telling else ""
            subgraph = self._subgraph(text, stages[telling], bool(final)) if telling else None
            if final and final != "captured":
                self._store(subgraph, "captured", text, stages[final])
            for stage, dump in stages.items():
                self._store(subgraph, stage, text if stage == telling else dump.text(), dump)
        if has_finals:
            self._run.reports.add("subgraph")
        for compiled in self._by_number:
            if (
                compiled.compile_id < self._latest_id
                and compiled.has_break
                and not compiled.subgraph
            ):
                compiled.has_break = False
                self._end(compiled, "skipped", compiled.at)

    def _store(self, subgraph: str | None, stage: str, printed: str, dump: Dump) -> None:
        text = as_stored(printed, self._run.stored_path, masker.mask)
        fields = {"subgraph": subgraph, "stage": stage, "dialect": "anf", "text": text}
        at = Spot(dump.log_file, 1)
        self._graphs.process.event("ir", at, **fields, native_name=entry_of(text))

    def _end(self, compiled: Compiled, status: str, at: Spot) -> None:
        self._graphs.process.event("compile_end", at, compile_id=compiled.compile_id, status=status)

    def _subgraph(self, text: str, dump: Dump, is_final: bool) -> str:
        printed, at = entry_of(text) or "", Spot(dump.log_file, 1)
        entry = parse_entry(printed)
        compiled = self._logged(printed, entry) or self._new(text, entry, at, is_final)
        compiled.has_prints = True
        if entry.number == self._gapless:
            self._gapless += 1
            if compiled.at != at:
                self._latest_id = compiled.compile_id
        if compiled.subgraph:
            return compiled.subgraph
        if is_final:
            self._end(compiled, "compiled", at)
        return self._graphs.add_subgraph(compiled, at)

    def _logged(self, printed: str, entry: Entry) -> Compiled | None:
        if (named := self._by_entry.get(printed)) and not named.has_prints:
            return named
        alike = self._by_code[_key("ast" if entry.number is None else "bytecode", entry.name)]
        alike[:] = [
            compiled for compiled in alike if not compiled.has_prints and not compiled.entry
        ]
        # Of the versions of one piece of code, the folder may have only some.
        if entry.number is not None and self._gapless < entry.number < len(self._by_number):
            numbered = self._by_number[entry.number]
            if any(compiled is numbered for compiled in alike):
                return numbered
        return alike[0] if alike else None

    def _new(self, text: str, entry: Entry, at: Spot, is_final: bool) -> Compiled:
        is_kernel_graph = entry.name.startswith("kernel_graph")
        code = CodeName("" if is_kernel_graph else entry.name, *(start_of(text) or ("", -1)))
        mode = "ast" if entry.number is None else "bytecode"
        start = Place.of(code)
        compile_id = self._graphs.add_compile(
            None if is_kernel_graph else mode,
            start,
            at,
            continuation=None if is_kernel_graph else code.name != code.source_name,
            status=None if is_final else UNKNOWN,
        )
        # A continuation that was made anew has the name of the old one, and is no recompile.
        is_logged = mode == "bytecode" and "recompile" in self._run.reports
        if is_final and code.file and code.name == code.source_name and not is_logged:
            if versions := self._versions[code]:
                place = start.columns(self._run.stored_path)
                event = self._graphs.process.event
                event("recompile", at, **place, versions=versions, compile_id=compile_id)
            self._versions[code] += 1
        return Compiled(compile_id, mode, code.name, start, at)
