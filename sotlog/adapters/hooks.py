"""Watches calls of a framework's functions without changing what they do."""

import contextlib
import functools
from collections.abc import Callable, Generator, Iterator
from typing import Any, NamedTuple

from sotlog.core.untraced import Untraced
from sotlog.recording.recorder import recorder
from sotlog.recording.session import session


class Outcome(NamedTuple):
    result: Any
    error: BaseException | None


# Takes the arguments of the call, and yields to let it happen. Returning early skips the rest.
# It may yield other positional arguments for the call.
Watch = Generator[Any, Outcome, None]


@contextlib.contextmanager
def contained(what: str) -> Iterator[None]:
    """A failure in this block is reported, and does not reach the program."""
    try:
        yield
    except Exception as error:
        recorder.report_failure(what, error)


def watch(owner: Any, name: str, watcher: Callable[..., Watch], *, always: bool = False) -> None:
    """Replace `owner.name` with a function that runs the watcher around it.

    Unless `always`, it does so only while recording is on.
    """
    what = f"the hook on {owner.__name__}.{name}"
    with contained(what):
        setattr(owner, name, watched(getattr(owner, name), watcher, what, always))


def watched(
    original: Callable[..., Any], watcher: Callable[..., Watch], what: str, always: bool = False
) -> Callable[..., Any]:
    def finish(watching: Watch, result: Any, error: BaseException | None) -> None:
        try:
            with Untraced():
                watching.send(Outcome(result, error))
        except StopIteration:
            pass
        except Exception as failure:
            recorder.report_failure(what, failure)

    @functools.wraps(original)
    def wrapper(*args: Any, **kwargs: Any) -> Any:
        watching = None
        if session.run or always:
            try:
                watching = watcher(*args, **kwargs)
                with Untraced():
                    other_arguments = next(watching, None)
                args = other_arguments or args
            except Exception as error:
                recorder.report_failure(what, error)
        try:
            result = original(*args, **kwargs)
        except BaseException as error:
            # The traceback that the user reads is the one they would get without sotlog.
            error.__traceback__ = error.__traceback__ and error.__traceback__.tb_next
            if watching:
                finish(watching, None, error)
            raise
        if watching:
            finish(watching, result, None)
        return result

    return wrapper
