"""Finds the secrets that traced code can reach, before a compiler quotes them."""

import contextlib
import itertools
from collections.abc import Sequence
from types import CodeType, FunctionType, GetSetDescriptorType, MemberDescriptorType, MethodType
from typing import Any

from sotlog.adapters.compiler.user_code import is_user_code
from sotlog.recording.masking import masker
from sotlog.recording.sources import learn_literals

# A larger mapping holds data, such as a vocabulary.
_LARGEST_CONFIGURATION = 256


def _attributes(value: object) -> object:
    """Unlike `vars`, it runs no property or `__getattribute__` of the user's."""
    slots = (vars(kind)["__dict__"] for kind in type(value).__mro__ if "__dict__" in vars(kind))
    slot = next(slots, None)
    is_built_in = isinstance(slot, GetSetDescriptorType | MemberDescriptorType)
    return slot.__get__(value) if slot and is_built_in else None


def learn(variables: dict[Any, Any], levels: int = 2) -> None:
    """Compilers quote strings without their names, also from `self.config.api_key`."""
    items = list(variables.items())
    masker.learn_named({name: value for name, value in items if type(name) is str})
    for _, value in items if levels else ():
        members = value if type(value) is dict else _attributes(value)
        if type(members) is dict and len(members) <= _LARGEST_CONFIGURATION:
            learn(members, levels - 1)


def learn_globals(code: CodeType, variables: dict[str, Any]) -> None:
    learn({name: variables[name] for name in code.co_names if name in variables})
    if is_user_code(code):
        learn_literals(code)


def learn_frame(frame: Any) -> None:
    learn(frame.f_locals)
    learn_globals(frame.f_code, frame.f_globals)


def learn_arguments(code: CodeType, args: Sequence[object], keywords: dict[str, object]) -> None:
    names = itertools.chain(code.co_varnames[: code.co_argcount], map(str, itertools.count()))
    learn(dict(zip(names, args, strict=False)) | keywords)


def learn_callable(target: object) -> None:
    """What a function, a method or a layer reaches besides its arguments."""
    if type(target) is MethodType:
        learn({"self": target.__self__})
        target = target.__func__
    if type(target) is not FunctionType:
        learn({"self": target})
        return
    learn_globals(target.__code__, target.__globals__)
    for name, cell in zip(target.__code__.co_freevars, target.__closure__ or (), strict=True):
        with contextlib.suppress(ValueError):  # It has no value yet.
            learn({name: cell.cell_contents})
