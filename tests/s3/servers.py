"""S3 servers on 127.0.0.1, and the variables that lead a client to them and nowhere else."""

import contextlib
import json
import os
import re
import socket
import subprocess
import sys
import time
from pathlib import Path

import boto3
import botocore.config
import botocore.exceptions

from tests.harness import TIMEOUT_S

KEY, SECRET = "sotlog-test-key", "sotlog-test-secret"
_SERVICES = ("s3", "master", "volume", "filer")


def variables(endpoint):
    return {
        "AWS_ENDPOINT_URL": endpoint,
        "AWS_ACCESS_KEY_ID": KEY,
        "AWS_SECRET_ACCESS_KEY": SECRET,
        "AWS_REGION": "us-east-1",
        "AWS_EC2_METADATA_DISABLED": "true",
        "AWS_CONFIG_FILE": os.devnull,
        "AWS_SHARED_CREDENTIALS_FILE": os.devnull,
        "no_proxy": "127.0.0.1",
    }


def _free_ports(count):
    with contextlib.ExitStack() as stack:
        sockets = [
            stack.enter_context(socket.create_server(("127.0.0.1", 0))) for _ in range(count)
        ]
        return [each.getsockname()[1] for each in sockets]


class Server:
    def __init__(self, folder):
        self.folder, self.log = folder, folder / "log"
        self.port, *self.other_ports = _free_ports(8)
        self.endpoint = f"http://127.0.0.1:{self.port}"
        # Another client than the product's, so that what it finds is a second opinion.
        self.client = boto3.Session(KEY, SECRET, region_name="us-east-1").client(
            "s3",
            endpoint_url=self.endpoint,
            config=botocore.config.Config(retries={"total_max_attempts": 1}, proxies={}),
        )

    def start(self):
        with self.log.open("a") as log:
            self.process = subprocess.Popen(self.command(), cwd=self.folder, stdout=log, stderr=log)
        deadline = time.monotonic() + TIMEOUT_S
        while not self._takes_writes():
            assert self.process.poll() is None, self.log.read_text()
            assert time.monotonic() < deadline, self.log.read_text()
            time.sleep(0.1)

    def _takes_writes(self):
        try:
            if not self.client.list_buckets()["Buckets"]:
                self.client.create_bucket(Bucket="runs")
            self.client.put_object(Bucket="runs", Key="probe", Body=b"ready")
        except (botocore.exceptions.BotoCoreError, botocore.exceptions.ClientError):
            return False
        return True

    def kill(self):
        self.process.kill()
        self.process.wait()

    @contextlib.contextmanager
    def running(self):
        try:
            self.start()
            yield self
        finally:
            self.kill()


class Moto(Server):
    def command(self):
        return [sys.executable, "-m", "moto.server", "-H", "127.0.0.1", "-p", str(self.port)]

    @contextlib.contextmanager
    def requests(self):
        """The method and path of each request in the block. moto logs one before it answers."""
        start, found = self.log.stat().st_size, []
        yield found
        text = self.log.read_bytes()[start:].decode()
        found += re.findall(r"(GET|HEAD|PUT|POST|DELETE) (\S+) HTTP", text)


class SeaweedFS(Server):
    def command(self):
        credentials = [{"accessKey": KEY, "secretKey": SECRET}]
        identity = {"name": "tests", "credentials": credentials, "actions": ["Admin"]}
        (self.folder / "s3.json").write_text(json.dumps({"identities": [identity]}))
        ports = [f"{name}.port{kind}" for name in _SERVICES for kind in ("", ".grpc")]
        options = {
            "dir": self.folder,
            "ip": "127.0.0.1",
            "ip.bind": "127.0.0.1",
            "master.telemetry": "false",
            "master.telemetry.url": "",
            "master.peers": "none",
            "master.volumeSizeLimitMB": 64,
            "volume.max": 32,
            "volume.minFreeSpace": 0,
            "filer.localSocket": "filer.sock",
            "s3": "true",
            "s3.config": "s3.json",
            "s3.localSocket": "s3.sock",
            "s3.port.iceberg": 0,
            **dict(zip(ports, [self.port, *self.other_ports], strict=True)),
        }
        return ["weed", "server", *(f"-{name}={value}" for name, value in options.items())]

    def kill(self):
        super().kill()
        for port in self.other_ports:  # It has no option to put these elsewhere.
            for leftover in Path("/tmp").glob(f"seaweedfs-*-grpc-{port}.sock"):
                leftover.unlink()
