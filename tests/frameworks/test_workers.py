"""The workers of a framework's own DataLoader."""

import pytest

LOADERS = {
    "paddle": "from paddle.io import DataLoader, Dataset",
    "torch": "from torch.utils.data import DataLoader, Dataset",
}
TRAINING = """
    import multiprocessing, numpy, sotlog, sys
    {imports}
    log = sotlog.get_logger()

    class Numbers(Dataset):
        def __len__(self):
            return 16

        def __getitem__(self, n):
            log.info("loaded", n=n)
            return numpy.float32([n])

    if __name__ == "__main__":
        if sys.argv[1:]:
            multiprocessing.set_start_method(sys.argv[1])
        log.info("start")
        for epoch in range(2):
            loader = DataLoader(Numbers(), batch_size=2, num_workers=2)
            print(sum(float(batch.sum()) for batch in loader))
"""
each_loader = pytest.mark.parametrize(
    "framework", ["paddle", pytest.param("torch", marks=pytest.mark.torch)]
)


def own_lines(result):
    return [line for line in result.stderr.splitlines() if "sotlog" in line]


@each_loader
def test_workers_join_the_run_and_lose_nothing(project, framework):
    result = project.record(TRAINING.format(imports=LOADERS[framework]))
    assert (result.stdout, own_lines(result)) == ("120.0\n120.0\n", [])
    rows = project.tuples("SELECT (fields ->> 'n')::INT, pid FROM logs WHERE message = 'loaded'")
    assert sorted(n for n, _ in rows) == sorted([*range(16)] * 2)
    assert len({pid for _, pid in rows}) == 4
    assert project.tuples("SELECT status, processes, lost_events FROM runs") == [("finished", 5, 0)]


@each_loader
def test_forked_workers_without_a_store_share_one_warning_and_one_count(project, framework):
    project.write("", "file")
    source = TRAINING.format(imports=LOADERS[framework])
    result = project.record(source, "fork", SOTLOG_DIR="file/store")
    assert result.stdout == "120.0\n120.0\n"
    warning, count = own_lines(result)
    assert "cannot write" in warning
    # The log calls, and at least the start and two settings of five processes.
    assert int(count.split()[1]) >= 33 + 5 * 3
