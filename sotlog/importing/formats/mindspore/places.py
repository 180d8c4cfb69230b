"""The columns that say where a compile or a break is, from the names that a log has."""

from collections.abc import Callable
from typing import NamedTuple

from sotlog.logtext.mindspore.captures import CodeName


class Place(NamedTuple):
    function: str | None
    # As the log has it.
    file: str | None
    line: int | None

    @staticmethod
    def of(code: CodeName) -> "Place":
        """Generated code has no line."""
        return Place(code.source_name or None, code.file or None, max(code.line, 0) or None)

    def columns(self, stored_path: Callable[[str], str], prefix: str = "") -> dict[str, object]:
        values = self._replace(file=self.file and stored_path(self.file))._asdict()
        return {prefix + name: value for name, value in values.items()}
