"""Times log calls of one library. Arguments: the library, the kind of call, how many.

Each peer is set up to be as fast as it can while writing every event to its file at the call.
Only sotlog, loguru and the two `logging` libraries also look up the call site.
"""

import json
import random
import sys
import time
import uuid

library, case, count = sys.argv[1], sys.argv[2], int(sys.argv[3])
FORMAT = "%(created)f %(levelname)s %(pathname)s:%(lineno)d %(message)s"
random.seed(0)
losses = [random.random() for _ in range(count)]


def with_fields(info):
    if case == "unique text":
        for step, name in enumerate(names):
            info("sample done", step=step, loss=0.5, lr=0.001, name=name)
    elif case == "none":
        for step, loss in enumerate(losses):
            info("step done", step=step, loss=loss, lr=None, phase="train")
    else:
        for step, loss in enumerate(losses):
            info("step done", step=step, loss=loss, lr=0.001, phase="train")


def with_arguments(info):
    for step, loss in enumerate(losses):
        info("step done step=%d loss=%s lr=%s phase=%s", step, loss, 0.001, "train")


def with_level(log):
    for loss in losses:
        log(5, "loss {}", loss)


def without_level(log):
    for loss in losses:
        log("loss %s", loss)


if case == "unique text":
    names = [uuid.UUID(int=random.getrandbits(128)).hex for _ in range(count)]
loop = with_fields
if library == "sotlog":
    import sotlog

    logger = sotlog.get_logger("train")
    loop, call = (with_level, logger.v) if case == "disabled" else (with_fields, logger.info)
elif library == "structlog":
    import orjson
    import structlog

    structlog.configure(
        cache_logger_on_first_use=True,
        wrapper_class=structlog.make_filtering_bound_logger(20),
        processors=[
            structlog.processors.add_log_level,
            structlog.processors.TimeStamper(),
            structlog.processors.JSONRenderer(orjson.dumps),
        ],
        logger_factory=structlog.BytesLoggerFactory(open("peer.log", "wb")),  # noqa: SIM115
    )
    logger = structlog.get_logger().bind()
    loop, call = (without_level, logger.debug) if case == "disabled" else (loop, logger.info)
elif library in ("logging", "picologging"):
    logging = __import__(library)
    handler = logging.FileHandler("peer.log", "w")
    handler.setFormatter(logging.Formatter(FORMAT))
    logger = logging.getLogger("train")
    logger.setLevel(20)
    logger.addHandler(handler)
    loop, call = with_arguments, logger.info
elif library == "loguru":
    from loguru import logger

    logger.remove()
    logger.add("peer.log", mode="w", serialize=True)
    call = logger.info
elif library == "eliot":
    import eliot

    eliot.to_file(open("peer.log", "wb"))  # noqa: SIM115
    call = eliot.log_message
else:
    from paddle.jit.sot.utils import log

    loop, call = with_level, log

started = time.perf_counter_ns()
loop(call)
print(json.dumps((time.perf_counter_ns() - started) / count))
