"""A compile whose error is stored without the tensors that MindSpore quotes in it."""

from sotlog.adapters.compiler.compiles import Compile
from sotlog.logtext.mindspore.values import without_values


class MindSporeCompile(Compile):
    def event(self, kind: str, time_ns: int | None = None, /, **fields: object) -> None:
        if isinstance(error := fields.get("error"), str):
            fields["error"] = without_values(error)
        super().event(kind, time_ns, **fields)
