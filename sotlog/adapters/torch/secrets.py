"""Finds the secrets that traced code can reach, before torch quotes them."""

from types import CodeType, GetSetDescriptorType, MemberDescriptorType
from typing import Any

from sotlog.recording.masking import masker

# A larger mapping holds data, such as a vocabulary.
_LARGEST_CONFIGURATION = 256


def _attributes(value: object) -> object:
    """Unlike `vars`, it runs no property or `__getattribute__` of the user's."""
    slots = (vars(kind)["__dict__"] for kind in type(value).__mro__ if "__dict__" in vars(kind))
    slot = next(slots, None)
    is_built_in = isinstance(slot, GetSetDescriptorType | MemberDescriptorType)
    return slot.__get__(value) if slot and is_built_in else None


def learn(variables: dict[Any, Any], levels: int = 2) -> None:
    """Dynamo's errors quote strings without their names, also from `self.config.api_key`."""
    items = list(variables.items())
    masker.learn_named({name: value for name, value in items if type(name) is str})
    for _, value in items if levels else ():
        members = value if type(value) is dict else _attributes(value)
        if type(members) is dict and len(members) <= _LARGEST_CONFIGURATION:
            learn(members, levels - 1)


def learn_globals(code: CodeType, variables: dict[str, Any]) -> None:
    learn({name: variables[name] for name in code.co_names if name in variables})
