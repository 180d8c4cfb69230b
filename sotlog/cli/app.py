"""The typer application, built from the commands' signatures."""

import inspect
from collections.abc import Callable
from typing import Annotated, Any, get_args

import typer

from sotlog.cli import commands
from sotlog.cli.completion import SCRIPTS, Shell
from sotlog.cli.options import flag_of
from sotlog.core.version import VERSION


def _for_typer(parameter: inspect.Parameter) -> inspect.Parameter:
    kind, about = get_args(parameter.annotation)
    details: dict[str, Any] = {"help": about.text, "metavar": about.metavar}
    if parameter.kind is parameter.KEYWORD_ONLY:
        flags = filter(None, (flag_of(parameter.name), about.short))
        return parameter.replace(annotation=Annotated[kind, typer.Option(*flags, **details)])
    return parameter.replace(annotation=Annotated[kind, typer.Argument(**details)])


def _declared(command: Callable[..., None]) -> Callable[..., None]:
    parameters = [_for_typer(item) for item in inspect.signature(command).parameters.values()]
    command.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
    command.__annotations__ = {item.name: item.annotation for item in parameters}
    return command


def _print_version(wanted: bool) -> None:
    if wanted:
        print(f"sotlog {VERSION}")
        raise typer.Exit


def _print_completion(shell: Shell | None) -> None:
    if shell:
        print(SCRIPTS[shell], end="")
        raise typer.Exit


def _sotlog(
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, help="Print the version.")
    ] = False,
    completion: Annotated[
        Shell | None,
        typer.Option(callback=_print_completion, help="Print the script for Tab completion."),
    ] = None,
) -> None:
    """Query and compare what a Python JIT compiler did.

    Record a run with: SOTLOG=1 SOTLOG_RUN=baseline python train.py
    """


def build_app() -> typer.Typer:
    app = typer.Typer(
        add_completion=False,  # completion.py says why.
        no_args_is_help=True,
        pretty_exceptions_enable=False,
        rich_markup_mode=None,
    )
    app.callback()(_sotlog)
    for name in commands.MODULES:
        settings = {"allow_interspersed_args": name not in commands.PASS_THROUGH}
        app.command(name, context_settings=settings)(_declared(commands.load(name)))
    return app
