"""Installs the hooks on SOT, Paddle's bytecode translator."""

from sotlog.adapters.hooks import contained
from sotlog.adapters.paddle import calls, compiles, eager, logs, simulation, statements
from sotlog.adapters.paddle.internals import hide_sotlog, module
from sotlog.recording.recorder import recorder

_KNOWN_VERSIONS = ("3.0.", "3.1.", "3.2.", "3.3.")


def install() -> None:
    hide_sotlog()
    version = module().__version__
    if not version.startswith(_KNOWN_VERSIONS):
        recorder.report(f"Paddle {version} is not 3.0 to 3.3, so the recording may have gaps.")
    for install_part in (
        calls.install_for_sot,
        compiles.install,
        simulation.install,
        statements.install,
        logs.install,
        eager.apply_extras,
    ):
        with contained(f"installing {install_part.__module__}"):
            install_part()
