"""A real PostgreSQL and a real S3 server, on loopback."""

import json
import os
import secrets
import shutil
import socket
import subprocess
import tempfile
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

import boto3
import psycopg
import pytest
from botocore.config import Config

from tests.support.origins import eventually

PLACES = [
    *map(str, sorted(Path("/usr/lib/postgresql").glob("*/bin"))),
    str(Path(__file__).parents[2] / ".venv/conda/bin"),
]


def free_ports(count):
    with ExitStack() as sockets:
        return [sockets.enter_context(socket.create_server(("127.0.0.1", 0))).getsockname()[1] for _ in range(count)]


class Service:
    user = None

    @classmethod
    @contextmanager
    def running(cls):
        if not (program := shutil.which(cls.program, path=os.pathsep.join([*PLACES, os.environ["PATH"]]))):
            (pytest.fail if os.environ.get("CI") else pytest.skip)(f"needs {cls.program}; `make tools` installs it")
        with tempfile.TemporaryDirectory(prefix="wobrec-test-") as folder:
            service = cls(Path(program), Path(folder))
            service.start()
            try:
                yield service
            finally:
                service.stop()

    def start(self):
        self.process = subprocess.Popen(
            self.command, user=self.user, cwd="/", stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL
        )

        def is_up():
            assert self.process.poll() is None, f"{self.program} exited"
            with suppress(Exception):
                return self.probe() or True

        eventually(is_up, 120)

    def stop(self):
        self.process.send_signal(self.halt)
        self.process.wait()


class Postgres(Service):
    program, halt = "postgres", 3  # its "immediate" shutdown, which is a crash

    def __init__(self, program, folder):
        if os.geteuid() == 0:  # it refuses to run as root
            self.user = "nobody"
            shutil.chown(folder, self.user)
        initdb = [program.with_name("initdb"), "-D", folder, "-U", "wobrec", "-A", "trust", "-E", "UTF8", "--no-sync"]
        subprocess.run(initdb, user=self.user, cwd="/", check=True, capture_output=True)
        (port,) = free_ports(1)
        self.url = f"postgresql://wobrec@127.0.0.1:{port}"
        self.command = [program, "-D", folder, "-p", str(port), "-h", "127.0.0.1", "-k", "", "-F"]

    def probe(self):
        psycopg.connect(f"{self.url}/postgres").close()

    def new_database(self):
        with psycopg.connect(f"{self.url}/postgres", autocommit=True) as connection:
            connection.execute(f"CREATE DATABASE {(name := f'd{secrets.token_hex(4)}')}")
        return f"{self.url}/{name}"


class Seaweed(Service):
    program, halt = "weed", 9

    def __init__(self, program, folder):
        keys = {"accessKey": "test", "secretKey": secrets.token_hex(8)}
        (folder / "s3.json").write_text(
            json.dumps(
                {"identities": [{"name": "test", "credentials": [keys], "actions": ["Admin", "Read", "Write", "List"]}]}
            )
        )
        names = [f"{part}.port{grpc}" for part in ("master", "volume", "filer", "s3") for grpc in ("", ".grpc")]
        ports = dict(zip(names, free_ports(len(names)), strict=True))
        self.command = [
            program,
            "server",
            f"-dir={folder}",
            "-ip=127.0.0.1",
            "-ip.bind=127.0.0.1",
            "-s3",
            f"-s3.config={folder}/s3.json",
        ]
        self.command += [
            "-master.volumeSizeLimitMB=128",
            "-volume.max=64",
            "-master.raftHashicorp",
            *(f"-{name}={port}" for name, port in ports.items()),
        ]
        offered = subprocess.run([program, "server", "-h"], capture_output=True, text=True).stderr
        self.command += [
            f"-{name}={off}"
            for name, off in (("s3.port.iceberg", 0), ("s3.port.lance", 0), ("master.telemetry", "false"))
            if f"-{name}" in offered
        ]
        self.environment = {
            "AWS_ENDPOINT_URL": f"http://127.0.0.1:{ports['s3.port']}",
            "AWS_DEFAULT_REGION": "us-east-1",
            "AWS_EC2_METADATA_DISABLED": "true",
        }
        self.environment |= {"AWS_ACCESS_KEY_ID": keys["accessKey"], "AWS_SECRET_ACCESS_KEY": keys["secretKey"]}
        once = Config(retries={"total_max_attempts": 1}, request_checksum_calculation="when_required", read_timeout=5)
        self._client = boto3.client(
            "s3", "us-east-1", None, True, None, self.environment["AWS_ENDPOINT_URL"], *keys.values(), config=once
        )

    def probe(self):
        with suppress(self._client.exceptions.ClientError):
            self._client.create_bucket(Bucket="wobrec")
        self._client.put_object(Bucket="wobrec", Key="probe", Body=secrets.token_bytes(5000))
