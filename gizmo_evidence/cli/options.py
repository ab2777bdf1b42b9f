"""Arguments and options that several commands share."""

from collections.abc import Callable
from enum import StrEnum
from typing import Annotated, Any

import typer

# A module's commands, each with the example that its help shows. The example gives it its name.
Examples = dict[Callable[..., None], str]


class Format(StrEnum):
    TEXT = "text"
    JSON = "json"


def option(name: str, help: str, metavar: str | None = None, **more: Any) -> Any:
    return typer.Option(name, help=help, metavar=metavar, show_default=False, **more)


def example(*commands: str) -> str:
    """An epilog. The \\b keeps its lines from being wrapped."""
    return "\b\nExample:\n" + "\n".join(f"  gizmo-evidence {command}" for command in commands)


InputsArgument = Annotated[
    list[str],
    typer.Argument(
        metavar="INPUT...", help="Trace files, folders, s3:// prefixes, - for stdin, or bundles with --key."
    ),
]
BundleArgument = Annotated[str, typer.Argument(metavar="BUNDLE", help="An evidence bundle.")]

PolicyOption = Annotated[
    str | None,
    option("--policy", "The policy. Default: gizmo-policy.yaml, else 'every call needs a check'.", "FILE"),
]
FromOption = Annotated[
    str | None, option("--from", "Read traces as this format, whatever they look like.", "NAME")
]
SkipUnreadable = Annotated[
    bool, option("--skip-unreadable", "Go on without input that cannot be read, and say so.")
]
Since = Annotated[
    str | None, option("--since", "Take runs with a step at or after this time (UTC by default).", "TIME")
]
Until = Annotated[str | None, option("--until", "Take runs with a step before this time.", "TIME")]
PublicKeys = Annotated[
    list[str] | None,
    option("--key", "A public key that you trust, env:NAME, or a trust file (.yaml). Repeatable.", "PUBLIC"),
]
FormatOption = Annotated[Format, option("--format", "How to print the result.", case_sensitive=False)]
Jobs = Annotated[int | None, option("--jobs", "Processes to use. Default: every core.", "N", min=1)]
Scheduler = Annotated[
    str | None, option("--scheduler", "Run on the Dask cluster at this address.", "ADDRESS")
]
Output = Annotated[str, option("--output", "Where to write: a path, or s3://bucket/key.", "FILE")]
Force = Annotated[bool, option("--force", "Replace the output if it exists.")]
RequirePass = Annotated[bool, option("--require-pass", "Exit 1 or 3 unless the audit's verdict is a pass.")]

SigningKey = Annotated[
    str, option("--key", "The private key, or env:NAME. With --signer, the public key.", "PRIVATE")
]
SignerCommand = Annotated[
    str | None,
    option("--signer", "A command that prints the signature of the file {}, for a KMS or HSM.", "COMMAND"),
]
TimestampUrl = Annotated[
    str | None, option("--timestamp-url", "An RFC 3161 authority to date the signature.", "URL")
]

Fields = Annotated[
    list[str] | None, option("--field", "Withhold this field, such as arguments.to. Repeatable.", "PATH")
]
Values = Annotated[
    list[str] | None, option("--value", "Withhold every field that holds this text. Repeatable.", "TEXT")
]
KeepRuns = Annotated[
    list[str] | None, option("--keep-run", "Withhold all content but this run's. Repeatable.", "ID")
]
DropRuns = Annotated[list[str] | None, option("--drop-run", "Withhold this run's content. Repeatable.", "ID")]
Minimal = Annotated[bool, option("--minimal", "Withhold all that the replay does not read.")]
