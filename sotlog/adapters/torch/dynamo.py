"""Installs the hooks on Dynamo, the tracer behind torch.compile."""

from sotlog.adapters.hooks import contained
from sotlog.adapters.torch import calls, inlines, places, trace_log
from sotlog.adapters.torch.internals import hide_sotlog, module
from sotlog.recording.recorder import recorder

_KNOWN_VERSION = "2.16."


def install() -> None:
    hide_sotlog()
    version = module().__version__
    if not version.startswith(_KNOWN_VERSION):
        recorder.report(f"torch {version} is not 2.16, so the recording may have gaps.")
    for install_part in (trace_log.install, calls.install, inlines.install, places.install):
        with contained(f"installing {install_part.__module__}"):
            install_part()
