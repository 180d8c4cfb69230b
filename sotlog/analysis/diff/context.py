"""What surrounds the findings: settings, log messages, and reasons for caution."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from sotlog.analysis.database import Database, Row
from sotlog.analysis.diff import cache
from sotlog.analysis.diff.comparison import totals
from sotlog.analysis.diff.evidence import Evidence, read
from sotlog.analysis.diff.sides import Side
from sotlog.core.text import counted

_DETAIL = ("SOTLOG_LEVEL", "SOTLOG_COLLECT")
_CONSOLE = ("stdout", "stderr", "console")
_LEVELS = ("critical", "error", "warning")


class Context(NamedTuple):
    settings: dict[str, str | None]
    messages: list[Row]

    @property
    def has_console(self) -> bool:
        return any(row["source"] in _CONSOLE for row in self.messages)


def read_context(database: Database) -> Context:
    rows = read(database, "context")
    settings = {row["text"]: row["value"] for row in rows if row["kind"] == "setting"}
    return Context(settings, [row for row in rows if row["kind"] == "message"])


def changed_settings(old: Side, new: Side, a: Context, b: Context) -> list[Row]:
    before, after = (
        {
            "git_commit": side.evidence.run["git_commit"],
            "compile cache": cache.state_of(side),
            **dict(sorted(context.settings.items())),
        }
        for side, context in ((old, a), (new, b))
    )

    def is_recorded_by_both(key: str) -> bool:
        """A framework reports its settings when it compiles, and its configuration by section."""
        if old.evidence.reports is not None:
            return bool(before.get(key) and after.get(key))
        if not (old.evidence.compiles and new.evidence.compiles):
            return key in before and key in after and key != "compile cache"
        section = key.rpartition(".config.")[0]
        return not section or section in shared

    shared = set.intersection(*({k.rpartition(".config.")[0] for k in s} for s in (before, after)))
    return [
        {"key": key, "a": before.get(key), "b": after.get(key)}
        for key in before | after
        if before.get(key) != after.get(key) and is_recorded_by_both(key)
    ]


def _own_messages(side: Side, own: Context, other: Side, others: Context) -> Iterator[Row]:
    """Those that the other run would have recorded, had it logged them."""
    known = {(row["level"], row["text"]) for row in others.messages}
    went_further = other.evidence.is_unfinished or any(r["first_late_call"] for r in side.calls)
    until = max((row["compared_until_us"] for row in side.calls), default=0)
    for row in own.messages:
        is_unheard = (
            (went_further and row["first_us"] > until)
            or (row["source"] in _CONSOLE and not others.has_console)
            or (row["source"] == "native" and _differs("SOTLOG_COLLECT", own, others))
            or (row["verbosity"] and _differs("SOTLOG_LEVEL", own, others))
            or other.evidence.run["lost_events"]
        )
        if (row["level"], row["text"]) not in known and (not is_unheard or _is_fatal(row)):
            change = "added" if side.is_new else "removed"
            shown = {"level": row["level"], "source": row["source"], "message": row["text"]}
            yield {"change": change, **shown, "count": row["times"]}


def _is_fatal(message: Row) -> bool:
    return bool(message["source"] == "python")


def _differs(key: str, a: Context, b: Context) -> bool:
    return a.settings.get(key) != b.settings.get(key)


def changed_messages(old: Side, new: Side, a: Context, b: Context) -> list[Row]:
    """New ones first, and among those the gravest."""

    def order(row: Row) -> tuple[object, ...]:
        gravity = _LEVELS.index(row["level"]) if row["level"] in _LEVELS else len(_LEVELS)
        return row["change"], gravity, -row["count"], row["message"]

    if (old.evidence.run["status"] == "imported") != (new.evidence.run["status"] == "imported"):
        return []  # One has the messages as they were printed, and the other as they were logged.
    return sorted((*_own_messages(new, b, old, a), *_own_messages(old, a, new, b)), key=order)


def warnings(old: Side, new: Side, a: Context, b: Context) -> Iterator[str]:
    for evidence in (old.evidence, new.evidence):
        label, run = evidence.label, evidence.run
        if evidence.is_unfinished:
            yield f"the status of {label} is {run['status']}, so it may have stopped short."
        if run["lost_events"]:
            yield f"{label} lost {counted(run['lost_events'], 'event')}, so this is incomplete."
        if not evidence.compiles and (old.evidence.compiles or new.evidence.compiles):
            yield f"{label} compiled nothing."
    for key in _DETAIL if old.evidence.reports is None else ():
        if _differs(key, a, b):
            values = " and ".join(side.settings.get(key) or "unset" for side in (a, b))
            yield f"the runs were recorded in different detail: {key} was {values}."


def unreported(runs: Sequence[Evidence]) -> Iterator[str]:
    for run in runs:
        if lacks := ", ".join(run.run["lacks"] or ()).replace("_", " "):
            yield f"Not compared, since the log of {run.label} lacks them: {lacks}."


def notes(old: Side, new: Side) -> Iterator[str]:
    """What was not compared."""
    for side, other in ((old, new), (new, old)):
        theirs = other.call_counts
        further = [
            f"{name} ({calls} against {theirs[name]})"
            for name, calls in side.call_counts.items()
            if calls > theirs.get(name, calls)
        ]
        whole, kept = totals(side.evidence.compiles), totals(side.compiles)
        rest = {name: whole[name] - kept[name] for name in whole}
        sizes = [
            counted(int(rest[name]), name.replace("_", " ").removesuffix("s"))
            for name in ("subgraphs", "break_sites", "recompiles", "fallbacks")
            if rest[name]
        ]
        if further or sizes:
            listed = ", ".join(further[:3]) + " and others" * (len(further) > 3)
            what = f"made more calls of {listed}" if further else "reached more code"
            text = f"{side.evidence.label} {what}. Only what both reached is compared"
            yield text + (f", which leaves out {', '.join(sizes)}." if sizes else ".")
