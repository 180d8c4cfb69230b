"""Access to Paddle's private modules, and what every hook needs first."""

import functools
import importlib
import os
from types import CodeType
from typing import Any

from sotlog.core import untraced
from sotlog.recording.origins import Origin, origin_at
from sotlog.recording.paths import is_standard_library

FRAMEWORK = "paddle"
EXECUTOR = "jit.sot.opcode_translator.executor"
_OWN_FOLDER = os.path.dirname(os.path.dirname(untraced.__file__)) + os.sep


@functools.cache
def module(name: str = "") -> Any:
    return importlib.import_module(f"paddle.{name}" if name else "paddle")


@functools.cache
def hide_sotlog() -> None:
    """Without this SOT translates sotlog's own frames, and the program can die of it."""
    core = module("framework").core
    core.eval_frame_skip_file_prefix((_OWN_FOLDER,))
    untraced.frame_hook_setters.append(core.set_eval_frame)


def is_user_code(code: CodeType) -> bool:
    """A model library counts as the user's. Paddle, Python itself and loggers do not."""
    file = code.co_filename
    plumbing = (_OWN_FOLDER, os.path.dirname(module().__file__) + os.sep)
    in_structlog = os.path.basename(os.path.dirname(file)) == "structlog"
    return not (file.startswith(plumbing) or in_structlog or is_standard_library(file))


def code_of(executor: Any) -> CodeType:
    code: CodeType = executor.vframe.code if hasattr(executor, "vframe") else executor._code
    return code


def position_of(executor: Any) -> Origin:
    """The instruction being simulated. Paddle's own line is often wrong after a break."""
    lasti = executor.vframe.lasti if hasattr(executor, "vframe") else executor._lasti
    return origin_at(code_of(executor), executor._instructions[max(lasti - 1, 0)].offset)


def simulated_stack() -> list[Any]:
    """The executors at work, outermost first. It is empty unless SOT is translating."""
    stack: list[Any] = module(f"{EXECUTOR}.opcode_executor").OpcodeExecutorBase.call_stack
    return stack
