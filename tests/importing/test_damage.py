"""Logs that are cut, wrapped and mixed: no crash, and no lost line."""

from hypothesis import given, settings
from hypothesis import strategies as st

import sotlog
from tests.importing.logs import EXAMPLES, example, imported, scanned

logs = st.sampled_from(EXAMPLES).map(example)
quick = settings(max_examples=60)
_LONGEST = 60_000


@st.composite
def excerpts(draw):
    """Cut anywhere, also inside a line."""
    text = draw(logs)
    start = draw(st.randoms(use_true_random=False)).randrange(len(text))
    return text[start : start + draw(st.integers(1, _LONGEST))]


@st.composite
def wrapped(draw):
    width = draw(st.sampled_from([40, 80, 120, 200]))
    lines = draw(excerpts()).split("\n")
    return "\n".join(
        line[at : at + width] for line in lines for at in range(0, len(line) + 1, width)
    )


@st.composite
def interleaved(draw):
    """By lines, or by buffers that fill in the middle of one."""
    random, by_lines = draw(st.randoms(use_true_random=False)), draw(st.booleans())
    texts = [draw(excerpts()) for _ in range(2)]
    waiting = [text.splitlines(keepends=True) if by_lines else list(text) for text in texts]
    pieces, most = [], 12 if by_lines else 4096
    while waiting := [parts for parts in waiting if parts]:
        parts, count = random.choice(waiting), random.randint(1, most)
        pieces += parts[:count]
        del parts[:count]
    return "".join(pieces)


damaged = st.one_of(excerpts(), wrapped(), interleaved())


@quick
@given(damaged, st.randoms(use_true_random=False))
def test_each_line_is_accounted_for_and_prints_survive(text, random):
    lines = text.removesuffix("\n").split("\n")
    for index in range(20):
        lines.insert(random.randrange(len(lines) + 1), f"epoch {index} done")
    rows = scanned("\n".join(lines) + "\n", chunk=random.choice([1_000, 30_000]))
    assert rows.lines() == len(lines)
    stored = "\n".join(filter(None, rows.column("log", "message") + rows.column("ir", "text")))
    assert [index for index in range(20) if f"epoch {index} done" not in stored] == []
    for row in rows.rows["log"]:
        if row["source"] == "console":
            assert row["message"] in lines[row["log_line"] - 1]
    assert all(1 <= row["log_line"] <= len(lines) for found in rows.rows.values() for row in found)


@quick
@given(damaged)
def test_the_rows_do_not_depend_on_how_the_file_is_read(text):
    def rows(chunk):
        found = scanned(text + "\n", chunk=chunk).rows
        return {
            kind: [{k: v for k, v in row.items() if k not in ("log_file", "seq")} for row in rows]
            for kind, rows in found.items()
        }

    assert rows(17_000) == rows(1 << 20)


@settings(max_examples=8)
@given(st.lists(damaged, min_size=8, max_size=8))
def test_every_command_reads_what_was_imported(tmp_path_factory, texts):
    folder = tmp_path_factory.mktemp("damaged")
    for index, text in enumerate(texts):
        (folder / f"{index % 2}.{index}.log").write_text(f"{text}\nthe end\n")
    for side in "01":
        project = imported(folder, *folder.glob(f"{side}.*"), name=f"run{side}")
    store = sotlog.open(project.store)
    assert store.show()["lost_events"] == 0
    assert store.diff("run0", "run1")["b"]["run"] == "run1"
    assert "functions" in store.tree()
    assert project.column("SELECT count(*) FROM events") == project.column(
        "SELECT sum(events) FROM runs"
    )
