"""MindSpore's private modules, and what several hooks need from them."""

import functools
import importlib
import inspect
from collections.abc import Callable
from types import CodeType
from typing import Any

from sotlog.adapters.compiler.user_code import OWN_FOLDER
from sotlog.core.untraced import frame_hook_setters

# Called when code under bytecode capture hands over to sotlog. They must not raise.
on_leaving_trace: list[Callable[[], None]] = []


def module(name: str = "") -> Any:
    return importlib.import_module(f"mindspore.{name}".rstrip("."))


def context(name: str) -> Any:
    """`get_context` would print deprecation warnings."""
    native = module("_c_expression")
    return native.MSContext.get_instance().get_param(getattr(native.ms_ctx_param, name))


def set_context(name: str, value: object) -> None:
    native = module("_c_expression")
    native.MSContext.get_instance().set_param(getattr(native.ms_ctx_param, name), value)


@functools.cache
def hide_sotlog() -> None:
    native = module("_c_expression")
    native.pi_jit_set_context(skip_files=(OWN_FOLDER,))
    enable, disable = native.jit_mode_pi_enable, native.jit_mode_pi_disable

    def set_hook(was_on: object) -> object:
        if was_on:
            return enable()
        was_on = disable()
        if was_on:
            for listener in on_leaving_trace:
                listener()
        return was_on

    frame_hook_setters.append(set_hook)


def function_of(target: Any) -> Any:
    """The Python function that runs when a cell, method or gradient function is called."""
    if isinstance(target, module("nn").Cell):
        target = target.construct
    function = getattr(target, "__func__", None) if inspect.ismethod(target) else target
    if not inspect.isfunction(function):
        return None
    function = inspect.unwrap(function)
    if getattr(function, "__name__", None) == "after_grad":
        closure = inspect.getclosurevars(function).nonlocals
        return function_of(closure.get("fn", closure.get("fn_"))) or function
    return function if inspect.isfunction(function) else None


def is_jitted_by_ast(target: Any) -> bool:
    function = target.construct if isinstance(target, module("nn").Cell) else target
    is_plain = inspect.isfunction(function) or inspect.ismethod(function)
    code = getattr(function, "__code__", None) if is_plain else None
    return code is not None and code.co_name == "staging_specialize"


def code_of(target: Any) -> CodeType | None:
    function = function_of(target)
    return function and function.__code__  # type: ignore[no-any-return]
