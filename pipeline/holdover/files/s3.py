"""The operations of `files` for s3:// names. Endpoint, region and keys come from AWS's usual variables and files."""

import io
import os
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from typing import Any

from holdover.errors import UsageError

_READ_BUFFER = 1 << 20
_ERRORS = {403: PermissionError, 404: FileNotFoundError, 409: FileExistsError, 412: FileExistsError}


@cache
def client() -> Any:
    try:
        import boto3
        from botocore.config import Config
    except ImportError:
        raise UsageError("s3:// needs holdover's `s3` extra: pip install '.[s3]'") from None
    # Many S3-compatible servers do not know the checksums that AWS's client adds by default.
    only_if_needed = {"request_checksum_calculation": "when_required", "response_checksum_validation": "when_required"}
    return boto3.client("s3", config=Config(retries={"mode": "standard", "max_attempts": 5}, **only_if_needed))


def place(name: str) -> dict[str, str]:
    bucket, _, key = name.removeprefix("s3://").partition("/")
    return {"Bucket": bucket, "Key": key}


@contextmanager
def as_os_errors(name: str) -> Iterator[None]:
    """So that callers handle a bucket as they handle a disk. A failed condition is FileExistsError."""
    client()
    from botocore.exceptions import BotoCoreError, ClientError

    try:
        yield
    except ClientError as error:
        status = error.response.get("ResponseMetadata", {}).get("HTTPStatusCode")
        raise _ERRORS.get(status, OSError)(f"{name}: {error}") from None
    except BotoCoreError as error:
        raise ConnectionError(f"{name}: {error}") from None


def _pages(name: str, prefix: str, **more: Any) -> Iterator[dict[str, Any]]:
    with as_os_errors(name):
        yield from (
            client().get_paginator("list_objects_v2").paginate(Bucket=place(name)["Bucket"], Prefix=prefix, **more)
        )


def _below(name: str) -> str:
    return f"{place(name)['Key']}/".lstrip("/")


def _find(name: str) -> tuple[str, int, int, str] | None:
    """The object with just this name."""
    if not (key := place(name)["Key"]):
        return None
    try:
        with as_os_errors(name):
            head = client().head_object(**place(name))
        return _described(name, head["ContentLength"], head)
    except FileNotFoundError:
        return None
    except PermissionError:
        # Without the right to list the whole bucket, S3 answers 403 for a key that is not there.
        pass
    try:
        first = next(_pages(name, key, MaxKeys=1)).get("Contents", ())
    except PermissionError:
        # The right may begin only below `name/`. If it does not, listing that will say so.
        return None
    return next((_described(name, found["Size"], found) for found in first if found["Key"] == key), None)


def _described(name: str, size: int, found: dict[str, Any]) -> tuple[str, int, int, str]:
    return name, size, int(found["LastModified"].timestamp()) * 10**9, found["ETag"]


def exists(name: str) -> bool:
    try:
        return bool(_find(name) or next(_pages(name, _below(name), MaxKeys=1)).get("Contents"))
    except FileNotFoundError:
        return False


def walk(name: str) -> Iterator[tuple[str, int, int, str]]:
    """The object, or all below the prefix: name, size, time and ETag."""
    if itself := _find(name):
        yield itself
        return
    for page in _pages(name, _below(name)):
        for found in page.get("Contents", ()):
            if not found["Key"].endswith("/"):
                yield _described(f"s3://{place(name)['Bucket']}/{found['Key']}", found["Size"], found)


def list_names(folder: str) -> list[str]:
    prefix, names = _below(folder), []
    for page in _pages(folder, prefix, Delimiter="/"):
        names += [found["Key"] for found in page.get("Contents", ())]
        names += [found["Prefix"].rstrip("/") for found in page.get("CommonPrefixes", ())]
    return [name[len(prefix) :] for name in names if name != prefix]


class _Body(io.RawIOBase):
    def __init__(self, name: str) -> None:
        self._name, self._read = name, 0
        try:
            with as_os_errors(name):
                found = client().get_object(**place(name))
        except PermissionError:
            if _find(name):
                raise
            raise FileNotFoundError(f"{name}: no such object, or no right to read it") from None
        self._body, self.tag = found["Body"], str(found["ETag"])

    def readable(self) -> bool:
        return True

    def tell(self) -> int:
        return self._read

    def readinto(self, buffer: Any) -> int:
        with as_os_errors(self._name):
            data = self._body.read(len(buffer))
        buffer[: len(data)] = data
        self._read += len(data)
        return len(data)

    def close(self) -> None:
        if hasattr(self, "_body"):
            self._body.close()
        super().close()


def open_binary(name: str) -> io.BufferedReader:
    return io.BufferedReader(_Body(name), _READ_BUFFER)


def read_with_tag(name: str) -> tuple[bytes, str]:
    """An object, and the ETag of just that content."""
    with _Body(name) as body:
        return body.readall(), body.tag


def write(name: str, content: bytes | memoryview, **condition: str) -> str:
    """Gives the new ETag."""
    with as_os_errors(name):
        return str(client().put_object(**place(name), Body=bytes(content), **condition)["ETag"])


def copy(name: str, to: str) -> None:
    with as_os_errors(name):
        client().copy_object(**place(to), CopySource=place(name))


def move(name: str, to: str) -> None:
    copy(name, to)
    remove(name)


def remove(name: str) -> None:
    with as_os_errors(name):
        client().delete_object(**place(name))


def polars_options() -> dict[str, Any]:
    """Has Polars reach the same server with the same keys."""
    import boto3

    meta, keys = client().meta, boto3._get_default_session().get_credentials()
    options = {"aws_region": meta.region_name or os.environ.get("AWS_REGION", "us-east-1")}
    if not meta.endpoint_url.endswith(".amazonaws.com"):
        options |= {"aws_endpoint_url": meta.endpoint_url, "aws_allow_http": "true"}
    if keys:
        frozen = keys.get_frozen_credentials()
        options |= {"aws_access_key_id": frozen.access_key, "aws_secret_access_key": frozen.secret_key}
        options |= {"aws_session_token": frozen.token} if frozen.token else {}
    return {"storage_options": options, "credential_provider": None}


def arrow_filesystem() -> Any:
    """The same for pyarrow."""
    from pyarrow.fs import S3FileSystem

    options = polars_options()["storage_options"]
    return S3FileSystem(
        access_key=options.get("aws_access_key_id"),
        secret_key=options.get("aws_secret_access_key"),
        session_token=options.get("aws_session_token"),
        anonymous="aws_access_key_id" not in options,
        region=options["aws_region"],
        endpoint_override=options.get("aws_endpoint_url"),
    )
