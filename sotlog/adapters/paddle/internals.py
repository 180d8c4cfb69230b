"""Access to Paddle's private modules, and what every hook needs first."""

import functools
import importlib
import sys
from types import CodeType
from typing import Any

from sotlog.adapters.compiler.user_code import OWN_FOLDER, is_user_code
from sotlog.core import untraced
from sotlog.recording.origins import Origin, is_generated, origin_at

FRAMEWORK = "paddle"
EXECUTOR = "jit.sot.opcode_translator.executor"
SPLIT_FROM = "_sotlog_split_from"


@functools.cache
def module(name: str = "") -> Any:
    return importlib.import_module(f"paddle.{name}" if name else "paddle")


@functools.cache
def hide_sotlog() -> None:
    """Without this SOT translates sotlog's own frames, and the program can die of it."""
    core = module("framework").core
    core.eval_frame_skip_file_prefix((OWN_FOLDER,))
    untraced.frame_hook_setters.append(core.set_eval_frame)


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


def offset_of(instruction: Any) -> Any:
    """None for one that SOT has added. Its halves of a split one have that one's offset."""
    own = instruction.offset
    return getattr(instruction, SPLIT_FROM, None) if own is None else own


def position_of(executor: Any) -> Origin:
    """The instruction being simulated. Paddle's own line is often wrong after a break."""
    return origin_at(code_of(executor), offset_of(instruction_of(executor)))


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
