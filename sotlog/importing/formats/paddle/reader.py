"""The records of Paddle's console output, and who reads each."""

import operator
import re

from sotlog.importing.formats.paddle.cache import Cache
from sotlog.importing.formats.paddle.compiles import Compiles
from sotlog.importing.formats.paddle.events import Events
from sotlog.importing.formats.paddle.messages import Messages
from sotlog.importing.formats.paddle.programs import Programs
from sotlog.importing.formats.paddle.reports import Reports
from sotlog.importing.formats.paddle.subgraphs import Subgraphs
from sotlog.importing.scanning.rows import Spot
from sotlog.importing.scanning.rules import PassedOver, Reader, Rule
from sotlog.importing.scanning.stream import CONSOLE, PLAIN_TEXT, Stream
from sotlog.logtext.paddle import messages, prints, reports

_MESSAGES_AT_ONCE = 200
_REPORTS, _PRINTS = "Paddle's reports", "Paddle's IR prints"
# A progress bar, or a print without a newline, leaves the next message in the middle of a line.
_GLUED = r"[^\[\n].{0,500}(?=\[(?:eval_frame_callback|FallbackWrapper)\] start )"
_BEGINS_WITH_OP = r"(?=\{\n    (?:\([^\n)]*+\) = |\^kw:))"
_HIT_RATE = r"(?:All tensor count: \d+, hit count: |Only one subgraph is generated)"


def _rule(what: str, start: str, pattern: str, method: str) -> Rule:
    method_of = operator.attrgetter(method)

    def read(reader: Reader, record: re.Match[str], at: Spot) -> PassedOver | None:
        return method_of(reader)(record, at)  # type: ignore[no-any-return]

    return Rule(what, start, pattern, read)


def _report(start: str, pattern: str, method: str) -> Rule:
    return _rule(_REPORTS, start, pattern, f"reports.{method}")


class PaddleReader(Reader):
    """One reader takes them all, since several switches tell of the same compiles and graphs."""

    LANDMARK = (
        r"\[(?:eval_frame_callback\] |Cache\]:? (?:Firstly|Cache|missed|all) |FallbackWrapper\] "
        r"|Translate (?:Executor|Inline)|BreakGraph\] |Number of subgraph\]|SubGraphIdx\])"
        r"|(?:SubGraph|CompileCount|BreakGraphReason|NewSymbolHitRate)Info \(\w+\):"
        r"|start subgraph compile and execution\.|Start analyse dynamic axes for frame"
        r"|IR (?:After \w{1,100} -{5}|(?:before|after) lowering = \{)|Splited Program \(fwd"
        r"|(?<!=)={21} \[ShapeDialect\]|<sot>eyJ|" + prints.TRANSLATOR_START
    )
    RULES = (
        _rule(
            "SOT's messages",
            messages.START,
            f"(?:{messages.ANY}){{1,{_MESSAGES_AT_ONCE}}}+",
            "messages.read",
        ),
        _report(r"\[SubGraphIdx\]", reports.DETAILS, "details"),
        _report(
            r"(?:SubGraphInfo \(subgraph_info\):\n)?\[Number of subgraph\]",
            reports.TOTALS,
            "totals",
        ),
        _report(r"-{16} PaddleSOT graph info", reports.TOTALS_IN_2_6, "totals"),
        _report("<sot>", r"(<sot>\S*+).*+\n\n?", "serialized"),
        _report(
            r"(?:CompileCountInfo \(|    [\w$@<>]++ \([^\n)]++\): \d)",
            rf"(?:{reports.TITLE}\n)?(?:{reports.COUNT}){{0,10000}}+",
            "compile_counts",
        ),
        _report(reports.REASON_CLASS, reports.REASONS, "reasons"),
        _report(reports.TITLE, r".*+\n", "text"),
        _report(_HIT_RATE, r".*+\n(?:Hit rate: .*+\n)?", "text"),
        _rule(
            _PRINTS,
            prints.HEADING_START,
            rf"({prints.HEADING})({prints.PROGRAM})?",
            "programs.headed",
        ),
        _rule(_PRINTS, r"\{\n", _BEGINS_WITH_OP + prints.PROGRAM, "programs.bare"),
        _rule(
            "Paddle's translator",
            prints.TRANSLATOR_START,
            rf"({prints.TRANSLATOR_START}(\w+): (?:\(Level (\d{{1,3}})\))?.*+\n)"
            rf"(?:({prints.PROGRAM})|({prints.SOURCE}))?",
            "programs.translator",
        ),
        _rule(PLAIN_TEXT, _GLUED, _GLUED, "read_glued"),
    )

    def __init__(self, stream: Stream) -> None:
        super().__init__(stream)
        self._events = events = Events(stream)
        self._graphs = graphs = Subgraphs(self.run, events)
        cache = Cache(events)
        self._compiles = Compiles(stream, events, cache, graphs)
        self.messages = Messages(stream, cache, self._compiles)
        self.reports = Reports(stream, events, graphs, self._compiles.close)
        self.programs = Programs(stream, events, graphs)

    def read_glued(self, record: re.Match[str], at: Spot) -> None:
        self.stream.log_lines(CONSOLE, record[0])

    def finish(self) -> None:
        self._compiles.finish()
        self._events.release(None)
        self._graphs.finish()
        self._events.call = None
        self.programs.finish()
        self.reports.finish(self.messages.verbosity, self._compiles.dropped)
