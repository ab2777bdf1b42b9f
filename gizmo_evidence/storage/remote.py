"""Objects in an S3-compatible store. Endpoint and credentials are found as the AWS tools find them."""

import errno
import io
import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import IO, Any

from gizmo_evidence import limits
from gizmo_evidence.errors import UsageError, missing_extra
from gizmo_evidence.storage.local import TOOL_FOLDERS, Entry

try:
    import s3fs
    from botocore import exceptions as boto
except ImportError:
    raise missing_extra("s3", "an s3:// location") from None

_BLOCK_BYTES = 8 * limits.MIB
_MOST_PARTS = 10_000  # of one upload, in S3


class _Store(s3fs.S3FileSystem):  # type: ignore[misc]
    # These multiply with botocore's three attempts: a silent store is given up after a minute or two.
    retries = 2
    read_timeout = 10


def _store() -> Any:
    """fsspec keeps one for each thread."""
    return _Store(use_listings_cache=False, config_kwargs={"retries": {"mode": "standard"}})


def _split(location: str) -> tuple[str, str]:
    bucket, _, key = location[len("s3://") :].partition("/")
    if not bucket:
        raise UsageError(f"{location} names no bucket; write s3://bucket/key")
    return bucket, key


@contextmanager
def _explained(location: str) -> Iterator[None]:
    """Only a missing or taken key is an OSError, so that --skip-unreadable never skips a failing store."""
    try:
        yield
    except UsageError:
        raise
    except Exception as error:  # s3fs passes on those of botocore, aiohttp and asyncio
        if isinstance(error, FileNotFoundError) and _code(error) != "NoSuchBucket":
            raise FileNotFoundError(errno.ENOENT, "No such object or prefix") from None
        if isinstance(error, FileExistsError):
            raise
        raise UsageError(f"{location}: {_cause(error)}") from None


def _code(error: BaseException) -> str | None:
    """The store's own name for an error that s3fs translated."""
    cause = error.__cause__
    return cause.response["Error"].get("Code") if isinstance(cause, boto.ClientError) else None


def _cause(error: Exception) -> str:
    said = str(getattr(error, "strerror", None) or error).strip().rstrip(".") or type(error).__name__
    if _code(error) == "NoSuchBucket":
        return "there is no such bucket; check its name, and AWS_ENDPOINT_URL"
    if isinstance(error, boto.ParamValidationError):
        return "this is not the name of a bucket and key; write s3://bucket/key"
    if isinstance(error, boto.NoCredentialsError | boto.PartialCredentialsError):
        return "no credentials were found; set AWS_PROFILE, or AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY"
    if isinstance(error, PermissionError):
        return f"the store refused access ({said}); check the credentials, and what they allow"
    if isinstance(error, s3fs.utils.FileExpired):
        return "the object changed while it was being read; run the command again"
    if isinstance(error, boto.ConnectionError | boto.HTTPClientError | TimeoutError):
        return f"the store cannot be reached ({said}); check AWS_ENDPOINT_URL and the network"
    return f"the store cannot be used ({said}); check the AWS settings, and try again"


def _listing(bucket: str, prefix: str) -> Iterator[tuple[str, int]]:
    """Keys and sizes. `find` would hold every object's whole description at once."""
    onward: dict[str, str] = {}
    while True:
        page = _store().call_s3("list_objects_v2", Bucket=bucket, Prefix=prefix, **onward)
        yield from ((found["Key"], found["Size"]) for found in page.get("Contents", ()))
        if not page.get("IsTruncated"):
            return
        onward = {"ContinuationToken": page["NextContinuationToken"]}


def _size(bucket: str, key: str) -> int | None:
    """None unless an object of just that name can be seen. A refusal is left to a request that says why."""
    if key and not key.endswith("/"):
        with suppress(FileNotFoundError, PermissionError):
            return int(_store().call_s3("head_object", Bucket=bucket, Key=key)["ContentLength"])
    return None


def is_file(location: str) -> bool:
    with _explained(location):
        return _size(*_split(location)) is not None


def entries(location: str) -> Iterator[Entry]:
    """A prefix is read as the folder that it stands for, and in the same order."""
    bucket, key = _split(location)
    prefix = f"{key.removesuffix('/')}/" if key else ""
    with _explained(location):
        size = _size(bucket, key)
        below = sorted(_listing(bucket, prefix), key=lambda one: one[0].split("/")) if size is None else []
    if not below:
        yield Entry(location, size, True)  # if it is missing, opening it will say so
    folder, skipped = location.removesuffix("/"), None
    for name, size in below:
        parts = name.removeprefix(prefix).split("/")
        if depth := next((n for n, part in enumerate(parts[:-1], 1) if part in TOOL_FOLDERS), None):
            if parts[:depth] != skipped:
                skipped = parts[:depth]
                yield Entry("/".join([folder, *skipped]), None, False, is_file=False)
        elif parts[-1] or size:  # consoles mark a folder with an empty object
            yield Entry("/".join([folder, *parts]), size, False, is_file=bool(parts[-1]))


class _Download(io.RawIOBase):
    """s3fs asks for each block by the ETag that it first saw, so two versions are never mixed."""

    def __init__(self, location: str, file: Any) -> None:
        self._location, self._file = location, file

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True

    def seek(self, offset: int, whence: int = os.SEEK_SET) -> int:
        return int(self._file.seek(offset, whence))

    def readinto(self, buffer: Any) -> int:
        with _explained(self._location):
            return int(self._file.readinto(buffer))

    def close(self) -> None:
        self._file.close()
        super().close()


def open_file(location: str) -> IO[bytes]:
    bucket, key = _split(location)
    with _explained(location):
        if not key or key.endswith("/"):
            raise FileNotFoundError
        file = _store().open(f"{bucket}/{key}", "rb", block_size=_BLOCK_BYTES)
    if file.details["type"] != "file":
        raise IsADirectoryError(errno.EISDIR, "Is a prefix")
    return io.BufferedReader(_Download(location, file))


def check_output(location: str) -> bool:
    """Whether it exists."""
    bucket, key = _split(location)
    if not key or key.endswith("/"):
        raise UsageError(f"{location} is a bucket or a prefix; give the name of an object")
    with _explained(location):
        # Unlike a HEAD request, a listing tells a missing key from a missing bucket or a refusal.
        return any(name == key for name, _ in _listing(bucket, key))


def publish(location: str, content: IO[bytes], force: bool, private: bool) -> None:
    """The object appears when the upload is committed, and with "x" only if the key is still free."""
    if check_output(location) and not force:  # some stores ignore the condition
        raise FileExistsError
    part_bytes = max(_BLOCK_BYTES, content.seek(0, os.SEEK_END) // _MOST_PARTS + 1)
    content.seek(0)
    with _explained(location):
        path, mode = "/".join(_split(location)), "wb" if force else "xb"
        upload = _store().open(path, mode, block_size=part_bytes, autocommit=False)
        try:
            shutil.copyfileobj(content, upload)
            upload.close()
            upload.commit()
        except BaseException as error:
            upload.closed = True  # or it would upload the rest when it is collected
            with suppress(Exception):
                upload.discard()
            if _code(error) == "PreconditionFailed":
                raise FileExistsError from None
            raise
