"""The user's source as it was, with what happened on each line."""

from collections.abc import Iterable, Iterator, Mapping
from typing import Any, NamedTuple

from sotlog.analysis.catalog import shipped_query
from sotlog.analysis.database import Database, Row
from sotlog.analysis.diff.pairing import grouped
from sotlog.analysis.diff.source import Source
from sotlog.analysis.ir_text import Token
from sotlog.analysis.wording import change_of, place_of
from sotlog.report import limits
from sotlog.report.highlight import Highlighter
from sotlog.report.page import Page

_MARKS_ON_A_LINE = 5
_EXCERPT_REACH = 2


class Mark(NamedTuple):
    kind: str
    text: str
    times: int


class Line(NamedTuple):
    number: int
    tokens: list[Token]
    # None where an earlier version of the function has that line.
    place: str | None
    ops: int | None = None
    marks: tuple[Mark, ...] = ()
    more_marks: int = 0


def _mark(row: Row) -> Mark:
    if row["kind"] == "recompile":
        text = change_of(row["category"], row["subject"], row["expected"], row["actual"])
    else:
        text = row["reason"] or row["category"] or "no reason given"
    return Mark("too_small" if row["category"] == "too_small" else row["kind"], text, row["times"])


def _length(source: Source) -> int:
    return source.text.rstrip().count("\n") + 1


def _holds(source: Source, line: int | None) -> bool:
    return line is not None and source.line <= line < source.line + _length(source)


def _outermost(sources: list[Source]) -> Iterator[Source]:
    """A nested function stands in the text of the one around it."""
    outer = None
    for source in sorted(sources, key=lambda source: (source.line, -len(source.text))):
        if not (outer and _holds(outer, source.line) and source.text.strip() in outer.text):
            yield (outer := source)


def _sources(rows: list[Row], marks: Mapping[str, list[Row]]) -> list[Source]:
    """A marked line outside the recorded functions, as in an import, stands alone."""
    by_file = grouped((Source(**row) for row in rows), lambda source: source.file)
    sources = [source for known in by_file.values() for source in _outermost(known)]
    covered = {place for source in sources for place in _places(source)}
    for place, (first, *_) in marks.items():
        if place not in covered:
            text = next(filter(None, (row["source_line"] for row in marks[place])), "")
            sources.append(Source(None, first["file"], first["line"], text))
    return sources


def _places(source: Source) -> list[str]:
    numbers = range(source.line, source.line + _length(source))
    return [place_of({"file": source.file, "line": number}) for number in numbers]


def source_files(
    page: Page, database: Database, of_rank: str, highlighter: Highlighter
) -> dict[str | None, list[list[Line]]]:
    """By file, its functions. Marked files come first, and marked functions are the last cut."""
    marks = grouped(database.rows(shipped_query("_report/source_marks").sql), place_of)
    by_line = database.rows(f"FROM ({shipped_query('ir/ops_by_line').sql}) WHERE {of_rank}")
    ops = {place_of(row): row["ops"] for row in by_line}
    recorded = database.rows(shipped_query("_diff/sources").sql)
    placed = [row for row in recorded if (row["line"] or 0) > 0]
    sources = _sources(placed, marks)
    sources.sort(key=lambda source: marks.keys().isdisjoint(_places(source)))
    kept, room = [], limits.SOURCE_LINES
    for source in sources:
        if _length(source) <= room:
            kept.append(source)
            room -= _length(source)
    total = len(sources) + len(recorded) - len(placed)
    page.note_cut("source", len(kept), total, "functions", "The table `sources` has all.")

    def lines(source: Source) -> Iterator[Line]:
        tokens = highlighter.lines(source.text.rstrip())
        for index, place in enumerate(_places(source)):
            if place in page.places:
                yield Line(source.line + index, tokens[index], None)
                continue
            page.places.add(place)
            own = tuple(map(_mark, marks.get(place, ())))
            shown, rest = own[:_MARKS_ON_A_LINE], own[_MARKS_ON_A_LINE:]
            yield Line(source.line + index, tokens[index], place, ops.get(place), shown, len(rest))

    return {
        file: [list(lines(source)) for source in sorted(known, key=lambda source: source.line)]
        for file, known in grouped(kept, lambda source: source.file).items()
    }


def excerpt(
    finding: Mapping[str, Any], sources: Iterable[Row], highlighter: Highlighter
) -> list[Line]:
    """The finding's line, and those around it if its function was recorded."""
    line, text = finding["line"], finding["source_line"]
    known = (Source(**row) for row in sources if row["file"] == finding["file"] and row["line"])
    holding = (s for s in known if _holds(s, line) and text in (None, s.text_at(line)))
    source = next(holding, Source(None, None, line or 0, text) if text else None)
    if source is None:
        return []
    lines = enumerate(highlighter.lines(source.text.rstrip()), source.line)
    return [Line(n, tokens, None) for n, tokens in lines if abs(n - (line or 0)) <= _EXCERPT_REACH]
