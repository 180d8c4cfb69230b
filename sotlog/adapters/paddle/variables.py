"""Makes Paddle's reading of its unset variables cheap, which pays for most of the hooks.

SOT reads some thirty variables on each step, and `os.getenv` raises and catches two exceptions
for each one that is unset. The values are the same either way.
"""

import os
from typing import Any

from sotlog.adapters.paddle.internals import module


def install() -> None:
    variable_class = module("utils.environments").EnvironmentVariable
    environment, read = getattr(os.environ, "_data", None), variable_class.get
    # Not every version remembers what it read last.
    if os.name != "posix" or environment is None or "_last_env_value" not in read.__code__.co_names:
        return

    def get(variable: Any) -> Any:
        was_unset = variable._last_env_value is None and variable._cached_value is not None
        if was_unset and variable.name.encode() not in environment:
            return variable._cached_value
        return read(variable)

    variable_class.get = get
