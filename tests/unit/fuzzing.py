"""Hypothesis strategies that damage real texts, and a guard against parsers that stall on them."""

import contextlib
import signal

from hypothesis import strategies as st

# Of the process's own CPU time. On a stretched text a linear parser takes a small part of it,
# and a quadratic one far more.
_HANG_S = 5
_NOISE = st.text(max_size=4) | st.text("\"'\\()[]{}<>%$@#:;,=-> \n019", max_size=4)


@st.composite
def _span(draw, text, longest):
    start = draw(st.integers(0, len(text)))
    return start, start + draw(st.integers(0, longest))


@st.composite
def mutations(draw, texts):
    """One of the texts, with a few parts replaced by noise or by other parts."""
    text = draw(st.sampled_from(texts))
    for _ in range(draw(st.integers(1, 4))):
        start, end = draw(_span(text, 12) | _span(text, 0))
        moved = text[slice(*draw(_span(text, 80)))]
        text = text[:start] + draw(_NOISE | st.just(moved)) + text[end:]
    return text


@st.composite
def stretched(draw, texts, length=100_000):
    """One of the texts with a part repeated to that length, and often without what closes it."""
    text = draw(st.sampled_from(texts))
    start, end = draw(_span(text, 4) | _span(text, 40))
    part = text[start:end] + draw(st.just("") | _NOISE) or " "
    rest = text[end:]
    rest = draw(st.sampled_from([rest, rest[1:], "!\n" + rest.partition("\n")[2]]))
    return text[:start] + part * (length // len(part)) + rest


@contextlib.contextmanager
def hang_guard():
    def give_up(*_):
        raise TimeoutError("the parser stalls")

    previous = signal.signal(signal.SIGVTALRM, give_up)
    signal.setitimer(signal.ITIMER_VIRTUAL, _HANG_S)
    try:
        yield
    finally:
        signal.setitimer(signal.ITIMER_VIRTUAL, 0)
        signal.signal(signal.SIGVTALRM, previous)
