"""MindSpore's compile cache."""

import pytest

import sotlog
from tests.frameworks.mindspore.programs import console, record, with_scripts

pytestmark = pytest.mark.mindspore

ENABLED = {"MS_COMPILER_CACHE_ENABLE": 1, "MS_COMPILER_CACHE_PATH": "cache"}
LOOKUPS = "SELECT function, hit, reason, changed_files FROM cache_lookups"
SCALED = """
    import layers
    ms.set_context(enable_compile_cache=True, compile_cache_path="elsewhere")
    FACTOR = int(sys.argv[1])

    @ms.jit
    def first(x):
        return layers.scale(x) * FACTOR

    @ms.jit
    def second(x):
        return layers.scale(x)

    print(first(ones(1)))
    if "--first-only" not in sys.argv:
        print(second(ones(1)))
"""


def test_cold_warm_and_edited(tmp_path_factory):
    project = with_scripts(tmp_path_factory)
    project.python("cache_train.py", SOTLOG_RUN="cold", **ENABLED)
    warm = project.python("cache_train.py", SOTLOG_RUN="warm", **ENABLED)
    assert console(warm) == console(project.python("cache_train.py", SOTLOG=None, **ENABLED))
    with (project.folder / "cache_train.py").open("a") as script:
        script.write("# A comment.\n")
    project.python("cache_train.py", SOTLOG_RUN="edited", **ENABLED)

    edit = "Changed since the cache was written: cache_train.py."
    assert [project.tuples(LOOKUPS, run) for run in ("cold", "warm", "edited")] == [
        [("Trainer.construct", False, "The cache is empty.", None)],
        [("Trainer.construct", True, None, None)],
        [("Trainer.construct", False, edit, ["cache_train.py"])],
    ]
    sql = "SELECT DISTINCT file, duration_ms > 0 FROM cache_lookups"
    assert project.tuples(sql) == [("cache/rank_0/graph_cache/compile_cache_0.mindir", True)]
    keys = project.column("SELECT key FROM cache_lookups ORDER BY time")
    assert keys[0] == keys[1] != keys[2]
    assert project.column("SELECT op_num FROM subgraphs") == [23] * 3
    store = sotlog.open(project.store)
    assert store.diff("cold", "edited")["findings"] == []
    (gain,), (miss,) = (
        store.diff(*runs)["findings"] for runs in (("cold", "warm"), ("warm", "edited"))
    )
    assert (gain["kind"], gain["change"]) == ("cache", "removed")
    assert (miss["kind"], miss["change"], miss["reason"]) == ("cache", "added", edit)
    assert project.column("SELECT count(DISTINCT fingerprint) FROM subgraphs") == [1]


def test_a_graph_from_the_cache_keeps_its_fingerprint(project):
    source = """
        flat, deep = nn.Conv2d(1, 2, 3), nn.Conv3d(1, 2, 3)
        deep.update_parameters_name("deep.")

        @ms.jit
        def convolves(x):
            if x.sum() < 0:
                raise ValueError("negative")
            return flat(x), deep(x[None])

        convolves(ones(1, 1, 4, 4))
    """
    for _ in range(2):
        record(project, source, **ENABLED)
    assert project.column("SELECT hit FROM cache_lookups ORDER BY time") == [False, True]
    assert project.column("SELECT count(DISTINCT fingerprint) FROM subgraphs") == [1]


def test_set_context_and_hits_that_are_wrong(project):
    def run(*arguments):
        return project.python("train.py", *arguments).stdout.split(), project.tuples(
            LOOKUPS, "latest"
        )

    project.write("def scale(x):\n    return x * 10\n", "layers.py")
    record(project, SCALED, "2")
    assert project.column("SELECT file FROM cache_lookups") == [
        f"elsewhere/rank_0/graph_cache/compile_cache_{number}.mindir" for number in (0, 1)
    ]

    printed, lookups = run("5", "--password", "swordfish")
    assert printed == ["[20.]", "[10.]"]
    for _, hit, reason, _ in lookups:
        assert hit
        assert "arguments [2], and these are [5 --password '***']" in reason
    assert project.column("SELECT level FROM logs WHERE source = 'recorder'") == ["warning"] * 2

    project.write("def scale(x):\n    return x * 100\n", "layers.py")
    edit = "Changed since the cache was written: layers.py."
    assert run("2", "--first-only") == (["[200.]"], [("first", False, edit, ["layers.py"])])
    printed, lookups = run("2")
    assert printed == ["[200.]", "[10.]"]
    stale = "The cached graph is older than a change to layers.py, so it may be wrong."
    assert lookups[1] == ("second", True, stale, ["layers.py"])
    assert "swordfish" not in project.everything_stored()


def test_bytecode_capture_runs_eagerly_while_the_cache_is_on(tmp_path_factory):
    project = with_scripts(tmp_path_factory)
    on = project.python("clean.py", **ENABLED)
    assert console(on) == console(project.python("clean.py", SOTLOG=None, **ENABLED))
    [(function, reason)] = project.tuples("SELECT function, reason FROM fallbacks")
    assert function == "score"
    assert "while the compile cache is on" in reason
    assert project.column("SELECT status FROM compiles") == ["fallback"]
    assert project.rows("SELECT * FROM subgraphs") == []
