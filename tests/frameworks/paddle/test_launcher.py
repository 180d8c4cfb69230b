from tests.harness import free_port

JOB = """
    import os, paddle
    @paddle.jit.to_static(full_graph=False)
    def step(x, rank):
        return x.exp() * (x.sum().item() if rank else 2)
    step(paddle.ones([3]), int(os.environ["PADDLE_TRAINER_ID"]))
"""


def test_a_launched_job_is_one_run_with_ranks(project):
    # With these, the launcher starts no server.
    address = ("--host=127.0.0.1", "--ips=127.0.0.1", f"--start_port={free_port()}")
    launcher = ("-m", "paddle.distributed.launch", "--nproc_per_node=2", *address)
    project.python(*launcher, project.write(JOB))
    assert project.tuples("SELECT status, ranks FROM runs") == [("finished", 2)]
    assert project.column("SELECT DISTINCT rank FROM compiles ORDER BY 1") == [0, 1]
    assert project.tuples("SELECT rank, line FROM graph_breaks") == [(1, 4)]
