"""What can sign a bundle: a private key, or a command that reaches one in a KMS or HSM."""

import base64
import os
import shlex
import subprocess
import tempfile
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Protocol

from gizmo_evidence import limits
from gizmo_evidence.bundle.keys import PublicKey
from gizmo_evidence.errors import SigningKeyError


class Signer(Protocol):
    @property
    def public(self) -> PublicKey: ...

    def sign(self, message: bytes) -> bytes: ...


@dataclass(frozen=True, slots=True)
class CommandSigner:
    """Runs `command` without a shell. `{}` in it stands for a file that holds the message.

    Without `{}` that path is added at the end. The signature is read from the command's output.
    """

    command: str
    public: PublicKey

    def sign(self, message: bytes) -> bytes:
        with tempfile.TemporaryDirectory() as folder:
            path = Path(folder, "message")
            path.write_bytes(message)
            output = self._run(str(path))
        forms = [output]
        with suppress(ValueError):
            forms.append(base64.b64decode(output))  # as cloud tools print it
        for signature in forms:
            if self.public.signed(message, signature):
                return signature
        raise SigningKeyError(
            f"the signer's output is no signature by {self.public.fingerprint}; it must print the signature "
            "alone, raw or in base64, and as DER for P-256"
        )

    def _run(self, path: str) -> bytes:
        try:
            words = shlex.split(self.command, posix=os.name != "nt")
            if not words:
                raise ValueError("it is empty")
            words = [word.replace("{}", path) for word in words] if "{}" in self.command else [*words, path]
            done = subprocess.run(
                words, stdin=subprocess.DEVNULL, stdout=subprocess.PIPE, timeout=limits.SIGNER_SECONDS
            )
        except subprocess.TimeoutExpired:
            raise SigningKeyError(f"the signer gave no answer in {limits.SIGNER_SECONDS} seconds") from None
        except (OSError, ValueError) as error:
            raise SigningKeyError(f"the signer command cannot be run: {error}") from None
        if done.returncode:
            raise SigningKeyError(f"the signer command exited with {done.returncode}; nothing was written")
        return done.stdout
