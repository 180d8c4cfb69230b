"""Runs that are written through `sotlog.emit`, for cases that no framework gives on demand."""

import itertools

import sotlog
from sotlog.recording.session import position

_compile_ids = itertools.count()


def place(function="f", line=1, file="m.py", **more):
    return {"function": function, "file": file, "line": line, **more}


def graph(fingerprint, op_num=10, **where):
    return "subgraph", {"fingerprint": fingerprint, "op_num": op_num, **place(**where)}


def graph_break(text, **where):
    return "graph_break", {"source_line": text, "reason": "Why.", **place(**where)}


def recompile(subject="x", cause="shape", **where):
    return "recompile", {"cause": cause, "subject": subject, **place(**where)}


def fallback(category, **where):
    return "fallback", {"category": category, "reason": category, **place(**where)}


def source(text, **where):
    return "source", {"text": text, "hash": text, **place(**where)}


def log(message, level="info", **more):
    return "log", {"message": message, "level": level, "source": "logging", **more}


def compiling(*events, ms=10, status="compiled", continuation=False, **where):
    start = {"status": status, "duration_ms": ms, "continuation": continuation, **place(**where)}
    this = {"compile_id": next(_compile_ids)}
    return [(kind, fields | this) for kind, fields in (("compile", start), *events)]


def call(*events, name="f", ms=1.0):
    return "call", (name, ms, events)


def _emit(events, calls):
    for event in events:
        if isinstance(event, list):
            _emit(event, calls)
        elif event[0] == "call":
            name, ms, inner = event[1]
            position.set((next(calls), 0))
            _emit(inner, calls)
            sotlog.emit("span", name=name, category="call", duration_ms=ms)
            position.set((None, 0))
        else:
            sotlog.emit(event[0], **event[1])


def write(project, name, events, **settings):
    sotlog.configure(enabled=True, dir=project.store, run=name, **settings)
    try:
        sotlog.get_logger().info("begin")
        _emit(events, itertools.count())
    finally:
        sotlog.configure()


def outline(findings):
    return [
        (found["kind"], found["change"], found["function"], found["line"]) for found in findings
    ]
