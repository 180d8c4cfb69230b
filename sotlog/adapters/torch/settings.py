"""The versions, variables and configuration that change what torch compiles."""

import os
import sys
from typing import Any

from sotlog.adapters.torch.internals import module
from sotlog.logtext.torch.records import CONFIGS, config_settings
from sotlog.recording.recorder import Recording

_LIBRARIES = ("torch", "numpy", "triton", "transformers")
# An allowlist, because the environment holds secrets. Most others show in the configuration.
_VARIABLES = ("TORCHDYNAMO_DISABLE", "TORCH_COMPILE_DISABLE", "TORCH_LOGS")


def record_settings(recording: Recording) -> None:
    versions = {name: getattr(sys.modules.get(name), "__version__", None) for name in _LIBRARIES}
    variables = {name: os.environ.get(name) for name in _VARIABLES}
    recording.settings({**versions, **variables, "torch.cuda": module("version").cuda})


def record_configs(recording: Recording, metrics: dict[str, Any]) -> None:
    """Each compile's metrics repeat them in full."""
    for field, config in CONFIGS.items():
        text = metrics.get(field)
        if text and text.startswith("{") and recording.is_first((field, hash(text))):
            recording.settings(dict(config_settings(config, text)))
