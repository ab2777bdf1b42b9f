"""Writing a file without harming another."""

import os
import tempfile
from collections.abc import Iterable
from contextlib import suppress

from gizmo_evidence import storage
from gizmo_evidence.bundle.archive import starts_like_bundle
from gizmo_evidence.errors import UsageError
from gizmo_evidence.pipeline import intake

_HEAD_BYTES = 4096


def refuse_overwriting(output: str, precious: Iterable[str | None]) -> None:
    """Not even --force replaces a file that the command reads."""
    if not os.path.isfile(output):
        return
    for path in filter(None, precious):
        with suppress(OSError, ValueError):
            if os.path.samefile(output, path):
                raise UsageError(f"{output} is also read by this command; choose another name for the output")


def check_report_path(output: str, precious: Iterable[str | None]) -> None:
    """A report replaces an earlier report, but never a key, a bundle or an input."""
    storage.check_output(output, force=True)
    refuse_overwriting(output, precious)
    if not os.path.isfile(output) or not os.path.getsize(output):
        return
    with open(output, "rb") as file:
        head = file.read(_HEAD_BYTES)
    is_key = head.lstrip(b"\xef\xbb\xbf \r\n").startswith((b"-----BEGIN", b"ssh-", b"ecdsa-"))
    if is_key or starts_like_bundle(head) or intake.is_bundle(intake.Source(0, output, len(head), True)):
        raise UsageError(f"{output} is a {'key' if is_key else 'bundle'}; choose another name for the report")


def write_report(output: str, pieces: Iterable[str]) -> None:
    with tempfile.TemporaryFile() as file:
        file.writelines(piece.encode("utf-8", "backslashreplace") for piece in pieces)
        storage.publish(output, file, force=True)
