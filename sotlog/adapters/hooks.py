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
Watch = Generator[None, Outcome, None]
# Takes the arguments, and returns what After needs, or None to skip that.
Before = Callable[..., Any]
# Takes that, the result and the error.
After = Callable[[Any, Any, BaseException | None], None]

# For `sotlog doctor`.
attached: set[str] = set()


@contextlib.contextmanager
def contained(what: str) -> Iterator[None]:
    """A failure in this block is reported, and does not reach the program."""
    try:
        yield
    except Exception as error:
        recorder.report_failure(what, error)


def watch(owner: Any, name: str, watcher: Callable[..., Watch], *, always: bool = False) -> None:
    """Run a generator around each call of `owner.name`. Unless `always`, only while recording."""
    surround(owner, name, *as_steps(watcher), always=always)


def surround(owner: Any, name: str, before: Before, after: After, *, always: bool = False) -> None:
    """The cheaper form, for what runs on every step. The compiler may be tracing these two."""
    what = f"the hook on {owner.__name__}.{name}"
    with contained(what):
        setattr(owner, name, surrounded(getattr(owner, name), before, after, what, always))
        attached.add(f"{owner.__name__}.{name}")


def as_steps(watcher: Callable[..., Watch]) -> tuple[Before, After]:
    def before(*args: Any, **kwargs: Any) -> Watch | None:
        watching = watcher(*args, **kwargs)
        with Untraced():
            return watching if next(watching, True) is None else None

    def after(watching: Watch, result: Any, error: BaseException | None) -> None:
        with Untraced():
            try:
                watching.send(Outcome(result, error))
            except StopIteration:
                return

    return before, after


def surrounded(
    original: Callable[..., Any], before: Before, after: After, what: str, always: bool = False
) -> Callable[..., Any]:
    @functools.wraps(original)
    def wrapper(*args: Any, **kwargs: Any) -> Any:
        state = result = None
        failure: BaseException | None = None
        if session.run or always:
            try:
                state = before(*args, **kwargs)
            except Exception as error:
                recorder.report_failure(what, error)
        try:
            result = original(*args, **kwargs)
            return result
        except BaseException as error:
            # The traceback that the user reads is the one they would get without sotlog.
            error.__traceback__ = error.__traceback__ and error.__traceback__.tb_next
            failure = error
            raise
        finally:
            if state is not None:
                try:
                    after(state, result, failure)
                except Exception as error:
                    recorder.report_failure(what, error)

    return wrapper
