"""What distributed launchers tell a process about itself."""

import os
import re
from collections.abc import Mapping
from typing import NamedTuple

_RANK_VARIABLES = (
    "PADDLE_TRAINER_ID",
    "RANK",
    "RANK_ID",
    "MS_NODE_ID",
    "OMPI_COMM_WORLD_RANK",
    "PMI_RANK",
    "SLURM_PROCID",
)
_DEFAULT_JOB_IDS = ("", "none", "default")
_LOOPBACK = r"=(127\.|localhost|\[?::1\b)"


class Launch(NamedTuple):
    # Equal in all ranks of one launch, and different in any launch running beside it.
    key: str
    spans_hosts: bool
    # The launcher started this rank again after a failure.
    restarted: bool = False


def _number(environ: Mapping[str, str], variable: str) -> int:
    text = environ.get(variable, "")
    return int(text) if text.isdecimal() else 0


def rank_of(environ: Mapping[str, str]) -> int | None:
    given = (environ.get(variable, "") for variable in _RANK_VARIABLES)
    return next((int(text) for text in given if text.isdecimal()), None)


def host_name() -> str:
    # Not from `platform`, which takes long to import.
    return os.uname().nodename if hasattr(os, "uname") else os.environ.get("COMPUTERNAME", "")


def launch_of(environ: Mapping[str, str]) -> Launch | None:
    """The launch that this process is a rank of, if it can be told from others."""
    launch = _declared_launch(environ)
    # Jobs on several hosts may share a store, and each have the same loopback address.
    if launch and not launch.spans_hosts and re.search(_LOOPBACK, launch.key):
        return launch._replace(key=f"{launch.key}|{host_name()}")
    return launch


def _declared_launch(environ: Mapping[str, str]) -> Launch | None:
    def key(*variables: str) -> str:
        return "|".join(f"{variable}={environ.get(variable, '')}" for variable in variables)

    # A step of one task may be an interactive shell, in which each command is a run of its own.
    tasks = _number(environ, "SLURM_STEP_NUM_TASKS") or _number(environ, "SLURM_NTASKS")
    if "SLURM_STEP_ID" in environ and tasks > 1:
        return Launch(
            key("SLURM_CLUSTER_NAME", "SLURM_JOB_ID", "SLURM_STEP_ID"),
            spans_hosts=_number(environ, "SLURM_STEP_NUM_NODES") > 1,
            restarted=_number(environ, "SLURM_RESTART_COUNT") > 0,
        )
    if "TORCHELASTIC_RUN_ID" in environ:
        spans_hosts = _number(environ, "GROUP_WORLD_SIZE") > 1
        restarted = _number(environ, "TORCHELASTIC_RESTART_COUNT") > 0
        if environ["TORCHELASTIC_RUN_ID"].lower() not in _DEFAULT_JOB_IDS:
            return Launch(key("TORCHELASTIC_RUN_ID", "MASTER_ADDR"), spans_hosts, restarted)
        return Launch(key("MASTER_ADDR", "MASTER_PORT"), True, restarted) if spans_hosts else None
    if _number(environ, "PADDLE_TRAINERS_NUM") > 1:
        # The endpoints hold the ports that the launcher picked.
        if "PADDLE_TRAINER_ENDPOINTS" in environ or "PADDLE_MASTER" in environ:
            spans_hosts = _number(environ, "PADDLE_NNODES") > 1
            return Launch(key("PADDLE_MASTER", "PADDLE_TRAINER_ENDPOINTS"), spans_hosts)
        return None
    if environ.get("MS_ROLE") == "MS_WORKER" and "MS_SCHED_HOST" in environ:
        spans_hosts = environ["MS_SCHED_HOST"] not in ("127.0.0.1", "localhost")
        return Launch(key("MS_SCHED_HOST", "MS_SCHED_PORT"), spans_hosts)
    return None
