"""Tells where a record ends on a console that the program also prints to.

A record has no end mark. So a line belongs to the one above only if it has a shape that MindSpore
prints. Each pattern here takes whole lines, without the last newline.
"""

from sotlog.logtext.mindspore.records import LEVEL

_NEXT = r"\n(?!\[[A-Z])"
_END = r"(?=\n|\Z)"


def _lines(*shapes: str) -> str:
    return rf"(?:{_NEXT}(?:{'|'.join(shapes)}){_END})*+"


TRACEBACK_START = r"\*\*\* Dump (?:ByteCode After Traceback|Traceback|Summary) on \["
TRACEBACK = rf"{TRACEBACK_START}.*" + _lines(
    "func_name:.*", "-{10}.*", r"\S++ ++--> .*", r" ++\| inline_info:.*", r".*: \d++"
)
# A string in a guard may hold newlines.
GUARD = rf"  guard \[0x.*(?:(?:(?<! \]){_NEXT}.*){{1,50}}+(?<= \]))?"
GUARDS = rf"generated guard at .*(?:\n{GUARD})*+"
_FAILURE = (
    rf"Guard check fail.*(?:(?:{_NEXT}(?!v\.s\.).*){{1,50}}+"
    rf"\nv\.s\.(?:(?<!recurse:-1\)){_NEXT}.*){{0,5000}}+)?"
)
_FRAME = (
    rf"(?:Graph break at: |# \d++ )?In file .*:-?\d[\d~, ]*+{_END}"
    rf"(?:{_NEXT}(?!In file |# \d|Reason: ).+)?(?:\n *+\^~*+{_END})?"
)
_SECTION = (
    r"-{20,}+\n(?:- [A-Z].*:.*+| After \w+ Phase.*+)\n-{20,}+"
    + _END
    + _lines(r"(?![#\]]).+")
    # The list of what is left to the interpreter ends with a rule.
    + r"(?:(?<=-)\n\n-{40}(?=\n\n))?"
)
_NODES = r"(?:===> graph break|\*\*\* Trace Nodes|\*++graph evaluate stack).*" + _lines(
    "",
    r" ++\S.*",
    r"\d++ ++[A-Z_]{3}.*",
    r"(?:[\[{})>]|\*{10}|Node\(|Graph 0x|0x|Return the Node|break bci|graph break at).*",
    "(?:locals|stacks|cell free):",
    r"[A-Z_]++ -?\d++ is not support\.",
    r".*+(?=\nbreak bci)",
)
BYTECODE_START = "(?:ORIGINAL|MODIFIED) BYTECODE of <"
BYTECODE = f"{BYTECODE_START}.*" + _lines(
    "",
    r" *+(?:\d++ ++(?!to|[A-Z]))?+(?:>> ++)?\d++ (?:[A-Z_]{3}|to \d).*",
    r"(?:ExceptionTable:|Disassembly of |\(nil\)).*",
)
CODE_PARTS_START = r"\*\*\* Dump One Stage ByteCode Collection"
CODE_PARTS = rf"{CODE_PARTS_START}.*" + _lines(
    r"\d\. \w++(?: info)?:.*", r"\w++: \{", r"\}", r"(?: ++\S|\[).*"
)
_SHAPES = "|".join(
    (
        f" *+{_END}",
        *(TRACEBACK, GUARDS, GUARD, _FAILURE, _FRAME, _SECTION, _NODES, BYTECODE),
        "Eval failed reason: .*" + _lines(".+"),
        r"(?:In file |Reason: |From user code:|# No\. \d| \(See file |EqGuard\(|\}).*",
        r"(?:Arg\[\d|element\[\d|Abstract[A-Z]\w*+[{(]).*",
        rf"(?:\]| but expand success\.){_END}",
    )
)
_TENSOR_ROWS = r"(?<=value=)(?=\n[ \[<])" + _lines(r"[ \[][^)\n]*+", "") + rf"(?:{_NEXT}[ \[<].*)?"
# Never the empty text after the last newline.
_MORE = rf"{_TENSOR_ROWS}|(?:(?<=\])|(?<=\],))\n++ ++\[.*|\n(?!\Z)(?:{_SHAPES})"
RECORD_START = rf"\[{LEVEL}\] \w++\(\d"
# An editor has taken the space from its end.
_TRIMMED_HEADER = r"\[[A-Z]++\] PI\([^\]\n]*+\] [^\s\]]++\](?: \[\w++\])?"
# A report begins on the line below its header. The look-ahead is the quick way out.
RECORD = (
    rf"(?:{_TRIMMED_HEADER}{_NEXT}(?!\Z)(?:{_SHAPES}|.+)|{RECORD_START}.*+)"
    rf"(?:(?={_NEXT})(?:{_MORE}|(?<=\] ){_NEXT}.+)(?:(?={_NEXT})(?:{_MORE}))*+)?+"
)
