"""Installs the hooks on MindSpore's compilers and its log."""

from sotlog.adapters.hooks import contained
from sotlog.adapters.mindspore import (
    ast_mode,
    blind_spots,
    bytecode,
    cache,
    logs,
    parsed,
    python_log,
)
from sotlog.adapters.mindspore.internals import hide_sotlog, module
from sotlog.recording.recorder import recorder


def install() -> None:
    version = module().__version__
    if not version.startswith("2.10."):
        recorder.report(f"MindSpore {version} is not 2.10, so the recording may have gaps.")
    for install_part in (
        hide_sotlog,
        logs.install,
        python_log.install,
        bytecode.install,
        parsed.install,
        ast_mode.install,
        cache.install,
        blind_spots.install,
    ):
        with contained(f"installing {install_part.__module__}"):
            install_part()
