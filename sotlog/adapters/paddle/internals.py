"""Access to Paddle's private modules, and what every hook needs first."""

import functools
import importlib
import os
import sys
import traceback
from types import CodeType, FrameType
from typing import Any

from sotlog.core import untraced
from sotlog.recording.origins import Origin, is_generated, origin_at, origin_of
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


@functools.lru_cache(maxsize=4096)
def is_user_file(file: str) -> bool:
    """A model library counts as the user's. Paddle, Python itself and loggers do not."""
    plumbing = (_OWN_FOLDER, os.path.dirname(module().__file__) + os.sep)
    in_structlog = os.path.basename(os.path.dirname(file)) == "structlog"
    return not (file.startswith(plumbing) or in_structlog or is_standard_library(file))


def is_user_code(code: CodeType) -> bool:
    return is_user_file(code.co_filename)


def nearest_user_origin(start: FrameType) -> Origin | None:
    """The innermost line of the user's on the real stack."""
    frames = (frame for frame, _ in traceback.walk_stack(start))
    return next((origin_of(frame) for frame in frames if is_user_code(frame.f_code)), None)


def rebind(original: object, replacement: object) -> None:
    """Paddle imports its helpers by name, so each module has a binding of its own."""
    for name, loaded in list(sys.modules.items()):
        if name.startswith("paddle.jit") and loaded is not None:
            for attribute in [key for key, value in vars(loaded).items() if value is original]:
                setattr(loaded, attribute, replacement)


def code_of(executor: Any) -> CodeType:
    code: CodeType = executor.vframe.code if hasattr(executor, "vframe") else executor._code
    return code


def instruction_of(executor: Any) -> Any:
    lasti = executor.vframe.lasti if hasattr(executor, "vframe") else executor._lasti
    return executor._instructions[max(lasti - 1, 0)]


def position_of(executor: Any) -> Origin:
    """The instruction being simulated. Paddle's own line is often wrong after a break."""
    return origin_at(code_of(executor), instruction_of(executor).offset)


def simulated_stack() -> list[Any]:
    """The executors at work, outermost first. It is empty unless SOT is translating."""
    stack: list[Any] = module(f"{EXECUTOR}.opcode_executor").OpcodeExecutorBase.call_stack
    return stack


def user_stack() -> list[Origin]:
    """Where each of the user's functions that are being simulated has got to, outermost first."""
    stack: list[Origin] = []
    for executor in simulated_stack():
        code = code_of(executor)
        if is_user_code(code):
            if stack and is_generated(code):  # A loop body of the function before.
                stack.pop()
            stack.append(position_of(executor))
    return stack
