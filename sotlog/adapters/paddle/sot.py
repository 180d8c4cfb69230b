"""Installs the hooks on SOT, Paddle's bytecode translator."""

from sotlog.adapters.hooks import contained
from sotlog.adapters.paddle import calls, compiles, logs
from sotlog.adapters.paddle.internals import hide_sotlog, module
from sotlog.core.errors import notify_once
from sotlog.recording.recorder import recorder
from sotlog.recording.session import session

_KNOWN_VERSIONS = ("3.0.", "3.1.", "3.2.", "3.3.")


def install() -> None:
    hide_sotlog()
    version = module().__version__
    if not version.startswith(_KNOWN_VERSIONS):
        recorder.report(f"Paddle {version} is not 3.0 to 3.3, so the recording may have gaps.")
    if extras := ", ".join(session.settings.collect):
        notify_once(f"SOTLOG_COLLECT: this version collects no {extras} on Paddle.")
    for install_part in (calls.install_for_sot, compiles.install, logs.install):
        with contained(f"installing {install_part.__module__}"):
            install_part()
