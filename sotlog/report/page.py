"""One HTML file: a template with its styles, scripts and data inside."""

import base64
import gzip
import hashlib
import urllib.parse
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

import jinja2
import orjson
from markupsafe import Markup

from sotlog.analysis.cells import is_number, readable_text
from sotlog.analysis.diff import sentences
from sotlog.analysis.wording import place_of
from sotlog.core.text import counted, printable
from sotlog.core.version import VERSION
from sotlog.report import limits

_FOLDER = Path(__file__).parent
# They make one script, so each may use those before it.
_SCRIPTS = ("dom", "table", "drawing", "subgraph", "charts", "views")
_STYLES = ("theme", "layout", "content", "code")


def shown(value: Any) -> str:
    text = printable(value if isinstance(value, str) else readable_text(value))
    most = limits.CELL_CHARACTERS
    if len(text) <= most:
        return text
    # A traceback ends with what matters.
    return f"{text[: most // 2]} [{len(text) - most:,} characters left out] {text[-most // 2 :]}"


class Page:
    """Collects what a page holds besides its markup."""

    def __init__(self) -> None:
        # Bulky data, which the browser unpacks when its view is opened.
        self.packs: dict[str, bytes] = {}
        # By view, what was left out of it.
        self.notes: dict[str, list[str]] = {}
        # The source lines that can be linked to.
        self.places: set[str] = set()

    def pack(self, name: str, value: object) -> str:
        self.packs[name] = orjson.dumps(value)
        return name

    def pack_table(
        self, name: str, columns: Sequence[str], rows: Iterable[Sequence[Any]], **keys: list[Any]
    ) -> int:
        """`keys` has a value for each row, for those columns that do not sort as they read."""
        cells = [[cell if _is_plain(cell) else shown(cell) for cell in row] for row in rows]
        self.pack(name, {"columns": columns, "rows": cells, "keys": keys})
        return len(cells)

    def note(self, view: str, text: str) -> None:
        self.notes.setdefault(view, []).append(text)

    def note_cut(self, view: str, kept: int, total: int, what: str, remedy: str) -> None:
        if kept < total:
            self.note(view, f"The page has {kept:,} of {total:,} {what}. {remedy}")

    def html(self, template: str, *, has_charts: bool, **context: Any) -> str:
        script, packs = _joined(_SCRIPTS, "js"), self.packs
        allowed = [script.encode()]
        if has_charts:
            from plotly.offline import get_plotlyjs

            packs = packs | {"plotly": get_plotlyjs().encode()}
            allowed.append(packs["plotly"])
        return (
            _environment(self)
            .get_template(template)
            .render(
                script=Markup(script),
                style=Markup(_joined(_STYLES, "css")),
                script_hashes=[_base64(hashlib.sha256(text).digest()) for text in allowed],
                packs={n: _base64(gzip.compress(data, 5, mtime=0)) for n, data in packs.items()},
                **context,
            )
        )


def _is_plain(cell: object) -> bool:
    return cell is None or isinstance(cell, int | float)


def _base64(data: bytes) -> Markup:
    return Markup(base64.b64encode(data).decode())


def _joined(names: Iterable[str], suffix: str) -> str:
    return "\n".join((_FOLDER / "assets" / f"{name}.{suffix}").read_text("utf-8") for name in names)


def _finalized(value: object) -> object:
    return value if isinstance(value, Markup) else "" if value is None else shown(value)


def _environment(page: Page) -> jinja2.Environment:
    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(_FOLDER / "templates"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        finalize=_finalized,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.globals |= {"page": page, "sentences": sentences, "version": VERSION}
    environment.filters |= {
        "counted": counted,
        "place": place_of,
        "segment": lambda text: urllib.parse.quote(printable(str(text)), safe=":"),
    }
    environment.tests["numeric"] = is_number
    return environment
