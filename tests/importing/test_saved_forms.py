"""Logs as people save them give the rows of the clean file."""

import functools
import gzip
import itertools
import json

import pytest
from xopen import xopen

from sotlog import SotlogError
from tests.importing.logs import EXAMPLES, Scanned, example, scanned

STAMP = "2027-01-02T14:54:17.1234567Z"


def each_line(change):
    def changed(text):
        lines = text.removesuffix("\n").split("\n")
        return "".join(change(line, number) + "\n" for number, line in enumerate(lines))

    return changed


def prefixed(prefix):
    return each_line(lambda line, n: prefix.format(n=n, s=n // 7 % 60) + line)


def in_pieces(line):
    pieces = [line[at : at + 16_384] for at in range(0, len(line), 16_384)] or [""]
    return [(piece, piece is pieces[-1]) for piece in pieces]


def docker_file(line, _):
    return "\n".join(
        json.dumps(
            {"log": piece + "\n" * is_last, "stream": "stderr", "time": STAMP},
            separators=(",", ":"),
        )
        for piece, is_last in in_pieces(line)
    )


def kubernetes_file(line, _):
    return "\n".join(
        f"{STAMP} stderr {'PF'[is_last]} {piece}" for piece, is_last in in_pieces(line)
    )


def behind_a_bar(line, number):
    bar = "\rEpoch 1: {0}0%|██▌   | {0}/10 [00:0{0}<00:07,  1.20it/s, loss=0.3]"
    return (bar.format(2) + bar.format(3) if number % 5 == 0 and line.strip() else "") + line


FORMS = {
    "crlf": lambda text: text.replace("\n", "\r\n"),
    "a terminal in a terminal": lambda text: text.replace("\n", "\r\r\n"),
    "cr": lambda text: text.replace("\n", "\r"),
    "cr, and one newline": lambda text: text.replace("\n", "\r")[:-1] + "\n",
    "bom": lambda text: "\ufeff" + text,
    "no last newline": lambda text: text.removesuffix("\n"),
    "truncated under its writer": lambda text: "\0" * 5000 + text,
    "colours": each_line(lambda line, n: f"\x1b[1;3{n % 8}m{line}\x1b[0m\x1b[K"),
    "progress bars": each_line(behind_a_bar),
    "torchrun": prefixed("[default0]:"),
    "srun": prefixed(" 0: "),
    "mpirun": prefixed("[1,0]<stderr>:"),
    "compose": prefixed("\x1b[36mtrainer-1  | \x1b[0m"),
    "compose, trimmed": each_line(
        lambda line, _: f"trainer_1  | {line}" if line else "trainer_1  |"
    ),
    "github": prefixed(f"{STAMP} "),
    "gh run view": prefixed(f"test (3.11)\tRun training\t{STAMP} "),
    "jenkins": prefixed("[2027-01-02T14:54:{s:02}.123Z] "),
    "gitlab": prefixed(f"{STAMP} 01O "),
    "ray": prefixed("\x1b[36m(RayTrainWorker pid=4242, ip=127.0.0.1)\x1b[0m "),
    "journalctl": prefixed("Jan 02 14:54:{s:02} gpu-07 python[4242]: "),
    "three layers": prefixed(f"{STAMP} 0: [default0]:"),
    "docker's file": each_line(docker_file),
    "kubernetes' file": each_line(kubernetes_file),
    "pdsh": prefixed("gpu-07: "),
    "ts": prefixed("Jan 02 14:54:{s:02} "),
    "a clock": prefixed("[14:54:{s:02}] "),
    "cat -n": each_line(lambda line, n: f"{n + 1:6}\t{line}"),
    "both streams": each_line(
        lambda line, n: f"2027-01-02 14:54:17 [std{'out' if n % 7 else 'err'}] {line}"
    ),
    "milliseconds": each_line(lambda line, n: f"{1798970400000 + n // 5},{line}"),
    "quoted in an issue": prefixed("> "),
    "indented": prefixed("    "),
}
WHERE_AND_WHEN = ("log_file", "log_line", "time", "rank", "seq")


def content(rows, without=WHERE_AND_WHEN):
    return {
        kind: [{k: v for k, v in row.items() if k not in without} for row in found]
        for kind, found in rows.rows.items()
        if found
    }


@functools.cache
def clean(name):
    return scanned(example(name))


def complaints(rows):
    return [entry.what for entry in rows.account if entry.outcome in ("warning", "unreadable")]


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize("name", EXAMPLES)
def test_the_same_rows(name, form):
    saved = FORMS[form](example(name))
    rows = scanned(saved, chunk=50_000)
    assert content(rows) == content(clean(name))
    assert complaints(rows) == complaints(clean(name))
    assert rows.lines() == len(saved.removesuffix("\n").split("\n")) or form.split(",")[0] == "cr"


@pytest.mark.parametrize("change", [lambda line, _: line.rstrip(), lambda line, _: f"{line:80}  "])
@pytest.mark.parametrize("name", EXAMPLES)
def test_white_space_at_the_ends_of_lines_does_not_matter(name, change):
    def words(rows):
        return {
            kind: [{k: v.split() if type(v) is str else v for k, v in row.items()} for row in found]
            for kind, found in content(rows).items()
        }

    assert words(scanned(each_line(change)(example(name)))) == words(clean(name))


@pytest.mark.parametrize("name", EXAMPLES)
@pytest.mark.parametrize("prefix", ["", f"{STAMP} ", "gpu-07: "])
def test_a_header_and_a_footer_only_add_log_rows(name, prefix):
    header = "Job 4242 on gpu-07\n开始训练 第 1 轮\n\n" + "Collecting numpy\n" * 300
    saved = prefixed(prefix)(example(name)).encode()
    rows = scanned(header.encode() + saved + b"caf\xe9 done\n")
    expected, found = (
        content(clean(name), ("call", *WHERE_AND_WHEN)),
        content(rows, ("call", *WHERE_AND_WHEN)),
    )
    added = {"Job 4242 on gpu-07", "开始训练 第 1 轮", "Collecting numpy", "caf\\xe9 done"}
    assert added <= set(rows.column("log", "message"))
    found["log"] = [row for row in found["log"] if row["message"] not in added]
    assert found == {"log": [], **expected}


@pytest.mark.parametrize(
    "label", ["{}: ", "[default{}]:", "worker-{}  | ", "node{}> ", "w{0} 14:54:17 [10{0}] "]
)
@pytest.mark.parametrize("name", EXAMPLES)
def test_processes_that_share_a_file_are_told_apart(name, label):
    lines = example(name).removesuffix("\n").split("\n")
    text = "".join(f"{label.format(rank)}{line}\n" for line in lines for rank in (0, 1))
    rows, alone = scanned(text, chunk=50_000), clean(name)
    ordered = functools.partial(sorted, key=str)
    for kind, found in content(rows).items():
        assert ordered(found) == ordered(content(alone)[kind] * 2)
    assert content(rows).keys() == content(alone).keys()
    ranks = {row["rank"] for row in itertools.chain(*rows.rows.values())}
    assert ranks == ({0, 1} if label.startswith(("{", "[")) else {None})


@pytest.mark.parametrize("format", ["gz", "zst", "xz", "bz2"])
def test_compression_is_told_from_the_content(tmp_path, format):
    name = EXAMPLES[0]
    with xopen(tmp_path / f"job.{format}", "w", threads=0) as file:
        file.write(example(name))
    for wrong in ("job.log", "job.gz"):
        (tmp_path / wrong).write_bytes((tmp_path / f"job.{format}").read_bytes())
        assert content(Scanned(tmp_path / wrong)) == content(clean(name))


def test_files_that_were_joined():
    part = "\ufefffirst\r\n".encode()
    rows = scanned(gzip.compress(part) + gzip.compress(part.replace(b"first", b"second")))
    assert rows.column("log", "log_line", "message") == [(1, "first"), (2, "second")]


def test_a_prefix_gives_its_time():
    rows = scanned(prefixed("2027-01-02T00:00:{n:02}Z ")("a\nb\nc\n"))
    first = 1_798_848_000 * 10**9
    assert rows.column("log", "message", "time") == [
        (c, first + n * 10**9) for n, c in enumerate("abc")
    ]


@pytest.mark.parametrize(
    "text",
    [
        "".join(f"{epoch}: loss 0.{epoch}\n" for epoch in range(9)),
        "".join(f"2027-01-02 14:00:0{n},123 INFO step {n}\n" for n in range(9)),
        "name | value\nlr_1 | 0.1\nlr_2 | 0.2\n",
        "0: cat\n",
        "0: 640x480 1 person\nSpeed: 2 ms\n" * 9,
        "step\n" * 30 + "0: cat\n0: dog\n" * 3,
    ],
)
def test_what_only_looks_like_a_prefix_stays(text):
    assert scanned(text).column("log", "message", "rank") == [(x, None) for x in text.splitlines()]


def test_a_finished_bar_is_kept_as_it_was_last_seen():
    bar = "{0}%|██| {0}/100 [00:01<00:00, 9.9it/s]"
    rows = scanned(f"\r{bar.format(1)}\r{bar.format(100)}\ndone\n")
    assert rows.column("log", "message") == [bar.format(100), "done"]


def test_the_spaces_that_cover_a_longer_bar_are_no_indentation():
    long, short = "1%|█| 1/100 [00:01<00:00, 100.9it/s]", "2%|█| 2/100 [00:01<00:00, 9.9it/s]"
    assert scanned(f"\r{long}\r{short}    done\n").column("log", "message") == ["  done"]


def test_the_account_quotes_a_prefix_that_was_taken_off():
    rows = scanned("header\n" + prefixed("[default3]:")("a\nb\nc\n"))
    (note,) = [entry for entry in rows.account if entry.outcome == "note"]
    assert ("'[default3]:'" in note.what, note.log_line) == (True, 2)


@pytest.mark.parametrize(
    ("labels", "ranks"),
    [
        (["gpu-a-1: ", "head: "], {None}),
        (["(head, rank=0, pid=7) ", "(worker1, rank=1, pid=7, ip=127.0.0.2) "], {0, 1}),
        # The number of a node, and a rank within it.
        (["0: [default0]:", "1: [default0]:"], {None}),
    ],
)
def test_prefixes_of_several_shapes(labels, ranks):
    name = "paddle/regressed.mixed.txt.gz"
    rows = scanned("".join(f"{a}{line}\n" for line in example(name).splitlines() for a in labels))
    assert sorted(rows.column("subgraph", "op_num")) == sorted(
        clean(name).column("subgraph", "op_num") * 2
    )
    assert set(rows.column("subgraph", "rank")) == ranks
    assert ["added up" in what for what in complaints(rows)] == [True] * (ranks == {None})


@pytest.mark.parametrize("header_prefix", ["", "node1> "])
def test_a_prefix_is_found_far_into_a_file(header_prefix):
    name, filler = EXAMPLES[1], "loading a shard of the data set\n" * 30_000
    text = prefixed(header_prefix)(filler) + prefixed("node1> ")(example(name) + filler)
    assert content(scanned(text))["graph_break"] == content(clean(name))["graph_break"]


def test_a_form_that_is_not_recognised_gets_a_warning():
    wrapped = each_line(lambda line, _: json.dumps({"level": "info", "message": line}))
    (warning,) = complaints(scanned(wrapped(example(EXAMPLES[1]))))
    assert "compiler events may be missing" in warning


@pytest.mark.parametrize("name", EXAMPLES[:3])
def test_bars_whose_carriage_returns_a_launcher_made_line_ends(name):
    bar = "train:  33%|███▎      | 1/3 [00:01<00:02,  1.20s/it]"
    glued = each_line(lambda line, n: bar + line if line.startswith(("V0", "[Cache")) else line)
    rows = content(scanned(glued(example(name))))
    assert {**rows, "log": None} == {**content(clean(name)), "log": None}


def test_a_bar_that_is_drawn_for_days_is_not_a_long_line():
    states = (f"\r{n}it [00:01, 9.9it/s, {'loss=0.1, ' * 9}]" for n in range(400_000))
    rows = scanned("".join(states) + "\ndone\n")
    assert [text[:8] for text in rows.column("log", "message")] == ["399999it", "done"]


def test_a_hole_of_nuls_costs_nothing():
    assert scanned("one\n" + "\0" * 50 + "two\n").column("log", "message") == ["one", "two"]


def test_a_journal_of_many_programs_is_not_as_many_processes():
    rows = scanned(
        "".join(
            f"Jan 02 14:54:17 host cron[{n}]: I0102 14:54:17.000000 1 a.cc:1] ran\n"
            for n in range(3_000)
        )
    )
    assert (len(rows.rows["log"]), len(rows.run.processes)) == (3_000, 64)


def test_more_processes_than_the_limit_are_refused():
    with pytest.raises(SotlogError, match="limit of 50,000 processes"):
        scanned("".join(f"[default{rank}]:hello\n" for rank in range(50_001)))


def test_a_record_that_lands_in_the_middle_of_a_print():
    record = "[INFO] COMMON(1,7f,python):2027-01-02-14:58:47.670.950 [a.cc:1] Reset] step end\n"
    rows = scanned(f"{record}done:{record}3\n")
    found = rows.column("log", "log_line", "message")
    assert found == [(1, "step end"), (2, "done:"), (2, "step end"), (3, "3")]
    assert complaints(rows) == []
