"""The entry point. Most of a command's time is start-up, so this trims it."""

import gc
import os
import sys


def _dispatch(words: list[str]) -> None:
    from sotlog.cli import commands, shortcut

    if words and words[0] in commands.MODULES and words[0] not in commands.PASS_THROUGH:
        command = commands.load(words[0])
        arguments = shortcut.bind_plainly(command, words[1:])
        if arguments is not None:
            command(**arguments)
            return
    if words[:1] == ["__complete"]:  # What the scripts of `--completion` call on Tab.
        from sotlog.cli.completion import write_completions

        write_completions(*words[1:])
        return
    from sotlog.cli.app import build_app

    build_app()(words, prog_name="sotlog")


def main() -> None:
    # The command never records itself, even under an exported SOTLOG=1.
    if "sotlog.boot" in sys.modules:
        sys.modules["sotlog.boot"].stop()
    gc.set_threshold(200_000)  # Imports make many objects and no garbage.
    # Large results are slow line by line, which PYTHONUNBUFFERED would force.
    sys.stdout.reconfigure(errors="backslashreplace", write_through=False)  # type: ignore[union-attr]
    try:
        _dispatch(sys.argv[1:])
    except KeyboardInterrupt:
        sys.exit(130)
    os._exit(0)  # All is flushed and closed, and taking the interpreter apart takes 40 ms.
