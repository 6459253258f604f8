"""A prefix on S3, or on a compatible server named by `AWS_ENDPOINT_URL`."""

import io
import logging
import os
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import cache
from pathlib import Path
from typing import IO, TYPE_CHECKING, Any

import boto3
from boto3.exceptions import Boto3Error
from botocore import UNSIGNED
from botocore.config import Config
from botocore.exceptions import (
    BotoCoreError,
    ClientError,
    IncompleteReadError,
    ReadTimeoutError,
    ResponseStreamingError,
)

from storage.errors import WobrecError, first_line

log = logging.getLogger(__name__)

if TYPE_CHECKING:
    from mypy_boto3_s3 import S3Client

ABSENT = ("404", "NoSuchKey", "NotFound")
DENIED = ("403", "AccessDenied")
CUT_SHORT = (IncompleteReadError, ReadTimeoutError, ResponseStreamingError)
MULTIPART_SIZE = 8 * 2**20
READ_AHEAD = 2**18


class Denied(WobrecError):
    """A 403. S3 also gives it for a key that is missing, to a reader who may not list the bucket."""


def _tries() -> int:
    given = os.environ.get("AWS_MAX_ATTEMPTS", "8")
    if not given.isdecimal() or int(given) < 1:
        raise WobrecError(f'AWS_MAX_ATTEMPTS is "{given}". Set it to a whole number of 1 or more.')
    return int(given)


@cache
def _client(_process: int, _settings: tuple[tuple[str, str], ...], may_be_public: bool) -> "S3Client":
    """The first two arguments only key the cache: a forked process, or other settings, need a new client."""
    session = boto3.Session()
    # Some compatible servers reject the checksums that boto3 adds by default. We keep our own.
    config = Config(
        retries={"mode": "standard", "total_max_attempts": _tries()},
        request_checksum_calculation="when_required",
        response_checksum_validation="when_required",
        connect_timeout=10,
        max_pool_connections=32,
    )
    if may_be_public and session.get_credentials() is None:
        config = config.merge(Config(signature_version=UNSIGNED))
    return session.client("s3", config=config)


class S3Store:
    """A `Store` under a prefix. The key "" is the URL's own object.

    With `may_be_public`, a user who has no credentials asks anonymously.
    """

    def __init__(self, url: str, may_be_public: bool = False) -> None:
        self._url = url.rstrip("/")
        self._bucket, _, self._prefix = self._url.removeprefix("s3://").partition("/")
        self._settings = tuple(pair for pair in os.environ.items() if pair[0].startswith("AWS_"))
        self._may_be_public = may_be_public

    def where(self, key: str) -> str:
        return f"{self._url}/{key}".rstrip("/")

    def get(self, key: str, span: str = "") -> bytes | None:
        ranged: dict[str, Any] = {"Range": f"bytes={span}"} if span else {}
        with suppress(FileNotFoundError), self._asking(key) as (client, name):
            # boto3's own retries end when the headers have arrived.
            for attempt in range(_tries() - 1):
                body = client.get_object(Bucket=self._bucket, Key=name, **ranged)["Body"]
                with suppress(*CUT_SHORT):
                    return body.read()
                log.debug("The download of %s was cut short, and is tried again", self.where(key))
                time.sleep(min(0.05 * 2**attempt, 5))
            return client.get_object(Bucket=self._bucket, Key=name, **ranged)["Body"].read()
        return None

    def size(self, key: str) -> int | None:
        with suppress(FileNotFoundError), self._asking(key) as (client, name):
            return client.head_object(Bucket=self._bucket, Key=name)["ContentLength"] if name else None
        return None

    def has(self, key: str) -> bool:
        return self.size(key) is not None

    def put(self, key: str, data: bytes) -> None:
        with self._asking(key) as (client, name):
            if len(data) < MULTIPART_SIZE:
                client.put_object(Bucket=self._bucket, Key=name, Body=data)
            else:
                client.upload_fileobj(io.BytesIO(data), self._bucket, name)

    def upload(self, key: str, path: Path) -> None:
        with self._asking(key) as (client, name):
            client.upload_file(str(path), self._bucket, name)

    def open(self, key: str) -> IO[bytes]:
        """A file to seek in, of which only what is read is fetched."""
        if (size := self.size(key)) is None:
            raise FileNotFoundError(self.where(key))
        return io.BufferedReader(_Ranged(self, key, size), READ_AHEAD)

    def copy(self, key: str, to: str) -> None:
        """On the server, at any size."""
        with self._asking(key) as (client, name):
            client.copy({"Bucket": self._bucket, "Key": name}, self._bucket, self._name(to))

    def move(self, key: str, to: str) -> None:
        with suppress(FileNotFoundError), self._asking(key) as (client, name):
            client.copy_object(
                Bucket=self._bucket, Key=self._name(to), CopySource={"Bucket": self._bucket, "Key": name}
            )
            client.delete_object(Bucket=self._bucket, Key=name)

    def delete(self, key: str) -> None:
        with suppress(FileNotFoundError), self._asking(key) as (client, name):
            client.delete_object(Bucket=self._bucket, Key=name)

    def listing(self, prefix: str) -> Iterator[tuple[str, float]]:
        with self._asking(prefix) as (client, name):
            prefix = f"{name}/" if name else ""
            for page in client.get_paginator("list_objects_v2").paginate(Bucket=self._bucket, Prefix=prefix):
                for each in page.get("Contents", ()):
                    if not each["Key"].endswith("/"):  # which is how a console marks a folder
                        yield each["Key"].removeprefix(self._prefix).lstrip("/"), each["LastModified"].timestamp()

    def _name(self, key: str) -> str:
        return f"{self._prefix}/{key}".strip("/")

    @contextmanager
    def _asking(self, key: str) -> Iterator[tuple["S3Client", str]]:
        """Yields the client and the key's name in the bucket, and turns boto3's errors into ours."""
        try:
            yield _client(os.getpid(), self._settings, self._may_be_public), self._name(key)
        except (BotoCoreError, Boto3Error, ClientError) as error:
            code = error.response["Error"]["Code"] if isinstance(error, ClientError) else ""
            if code in ABSENT:
                raise FileNotFoundError(self.where(key)) from None
            kind = Denied if code in DENIED else WobrecError
            raise kind(
                f"Cannot use {self.where(key)}: {first_line(error).rstrip('.')}. "
                "Check the bucket, your AWS credentials and AWS_ENDPOINT_URL."
            ) from None


class _Ranged(io.RawIOBase):
    """An object as a file, read with range requests."""

    def __init__(self, store: S3Store, key: str, size: int) -> None:
        self._store = store
        self._key = key
        self._size = size
        self._place = 0

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True

    def seek(self, offset: int, whence: int = 0) -> int:
        starts = {io.SEEK_SET: 0, io.SEEK_CUR: self._place, io.SEEK_END: self._size}
        self._place = max(0, starts[whence] + offset)
        return self._place

    def readinto(self, buffer: Any) -> int:
        end = min(self._place + len(buffer), self._size)
        if end <= self._place:
            return 0
        data = self._store.get(self._key, span=f"{self._place}-{end - 1}") or b""
        buffer[: len(data)] = data
        self._place += len(data)
        return len(data)
