"""A flight recorder and SQL database for Python JIT compilers.

PYTEST_DONT_REWRITE, or pytest would warn that SOTLOG=1 has imported its plugin's package already.
"""

# Exports resolve on first use: a training process must not load DuckDB, nor a reader structlog.
TYPE_CHECKING = False
if TYPE_CHECKING:
    from sotlog.api.blocks import backward as backward
    from sotlog.api.blocks import span as span
    from sotlog.api.blocks import verbosity as verbosity
    from sotlog.api.calls import emit as emit
    from sotlog.api.calls import enabled as enabled
    from sotlog.api.calls import step as step
    from sotlog.api.logger import get_logger as get_logger
    from sotlog.boot import configure as configure
    from sotlog.core.errors import SotlogError as SotlogError
    from sotlog.importing.job import import_logs as import_logs
    from sotlog.store import Store as Store
    from sotlog.store import open as open

_HOMES = {
    "SotlogError": "core.errors",
    "Store": "store",
    "backward": "api.blocks",
    "configure": "boot",
    "emit": "api.calls",
    "enabled": "api.calls",
    "get_logger": "api.logger",
    "import_logs": "importing.job",
    "open": "store",
    "span": "api.blocks",
    "step": "api.calls",
    "verbosity": "api.blocks",
}


def __getattr__(name: str) -> object:
    if name not in _HOMES:
        raise AttributeError(f"module 'sotlog' has no attribute {name!r}")
    from sotlog.core.untraced import Untraced

    with Untraced():
        module = __import__(f"sotlog.{_HOMES[name]}", fromlist=[name])
    export = globals()[name] = getattr(module, name)
    return export


def __dir__() -> list[str]:
    return sorted(_HOMES)
