"""A prefix on S3, or on a compatible server named by `AWS_ENDPOINT_URL`."""

import io
import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import cache
from pathlib import Path
from typing import IO, TYPE_CHECKING, Any

import boto3
from boto3.exceptions import Boto3Error
from botocore.config import Config
from botocore.exceptions import BotoCoreError, ClientError

from storage.errors import WobrecError, first_line

if TYPE_CHECKING:
    from mypy_boto3_s3 import S3Client

ABSENT = ("404", "NoSuchKey", "NotFound")
READ_AHEAD = 2**18


@cache
def _client(_process: int, _settings: tuple[tuple[str, str], ...]) -> "S3Client":
    # Some compatible servers reject the checksums that boto3 adds by default. We keep our own.
    config = Config(
        retries={"mode": "standard", "max_attempts": int(os.environ.get("AWS_MAX_ATTEMPTS", 8))},
        request_checksum_calculation="when_required",
        response_checksum_validation="when_required",
        connect_timeout=10,
        max_pool_connections=32,
    )
    return boto3.Session().client("s3", config=config)


class S3Store:
    """The key "" is the URL's own object."""

    def __init__(self, url: str) -> None:
        self._url = url.rstrip("/")
        self._bucket, _, self._prefix = self._url.removeprefix("s3://").partition("/")
        self._settings = tuple(pair for pair in os.environ.items() if pair[0].startswith("AWS_"))

    def where(self, key: str) -> str:
        return f"{self._url}/{key}".rstrip("/")

    def get(self, key: str, span: str = "") -> bytes | None:
        ranged: dict[str, Any] = {"Range": f"bytes={span}"} if span else {}
        with suppress(FileNotFoundError), self._asking(key) as (client, name):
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
            if len(data) < 2**23:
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
            for page in client.get_paginator("list_objects_v2").paginate(
                Bucket=self._bucket, Prefix=name and f"{name}/"
            ):
                for each in page.get("Contents", ()):
                    yield each["Key"].removeprefix(self._prefix).lstrip("/"), each["LastModified"].timestamp()

    def _name(self, key: str) -> str:
        return f"{self._prefix}/{key}".strip("/")

    @contextmanager
    def _asking(self, key: str) -> Iterator[tuple["S3Client", str]]:
        try:
            yield _client(os.getpid(), self._settings), self._name(key)
        except (BotoCoreError, Boto3Error, ClientError) as error:
            if isinstance(error, ClientError) and error.response["Error"]["Code"] in ABSENT:
                raise FileNotFoundError(self.where(key)) from None
            raise WobrecError(
                f"Cannot use {self.where(key)}: {first_line(error).rstrip('.')}. "
                "Check the bucket, your AWS credentials and AWS_ENDPOINT_URL."
            ) from None


class _Ranged(io.RawIOBase):
    def __init__(self, store: S3Store, key: str, size: int) -> None:
        self._store, self._key, self._size, self._place = store, key, size, 0

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True

    def seek(self, offset: int, whence: int = 0) -> int:
        self._place = max(0, offset + (0, self._place, self._size)[whence])
        return self._place

    def readinto(self, buffer: Any) -> int:
        end = min(self._place + len(buffer), self._size)
        data = self._store.get(self._key, f"{self._place}-{end - 1}") or b"" if end > self._place else b""
        buffer[: len(data)] = data
        self._place += len(data)
        return len(data)
