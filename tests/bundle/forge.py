"""Taking a bundle apart and putting it together again, with none of the product's code."""

import base64
import hashlib
import io
import json
import tarfile
from pathlib import Path
from typing import NamedTuple

import zstandard
from cryptography.hazmat.primitives import serialization

from tests.commands import run


class Pair(NamedTuple):
    key: Path
    pub: Path
    fingerprint: str


def keygen(name, *options):
    made = run("keygen", name, "--format", "json", *options).json
    return Pair(Path(made["private"]), Path(made["public"]), made["fingerprint"])


def verify(path, public, *options):
    return run("verify", path, "--key", public, "--format", "json", *options)


def outcome(done):
    """The exit code of `verify`, and the check that refused the bundle."""
    return done.code, next((error["check"] for error in done.json["errors"]), None) if done.out else done.err


def decompress(data):
    return zstandard.ZstdDecompressor().stream_reader(io.BytesIO(data), read_across_frames=True).read()


def compress(data):
    return zstandard.ZstdCompressor(write_checksum=True).compress(data)


def unpack(path):
    with tarfile.open(fileobj=io.BytesIO(decompress(path.read_bytes()))) as archive:
        return {member.name: archive.extractfile(member).read() for member in archive}


def entry(name, data=b"", format=tarfile.USTAR_FORMAT, **fields):
    member = tarfile.TarInfo(name)
    for field, value in ({"size": len(data)} | fields).items():
        setattr(member, field, value)
    return member.tobuf(format) + data + bytes(-len(data) % 512)


def tar(members, extra=b""):
    return b"".join(entry(name, data) for name, data in members.items()) + extra + bytes(1024)


def pack(members, extra=b""):
    return compress(tar(members, extra))


def lines_of(data):
    return [json.loads(line) for line in data.split(b"\n") if line]


def as_lines(records):
    return b"".join(json.dumps(record).encode() + b"\n" for record in records)


def payload_of(members):
    return base64.b64decode(json.loads(members["envelope.json"])["payload"])


def signature_of(members, index=0):
    return base64.b64decode(json.loads(members["envelope.json"])["signatures"][index]["sig"])


def with_envelope(members, **fields):
    return members | {"envelope.json": json.dumps(json.loads(members["envelope.json"]) | fields).encode()}


def signed(members, key, payload):
    """`key` is the path of an Ed25519 key."""
    message = b"DSSEv1 28 application/vnd.in-toto+json %d %b" % (len(payload), payload)
    signature = serialization.load_pem_private_key(key.read_bytes(), None).sign(message)
    encoded = [base64.b64encode(one).decode() for one in (payload, signature)]
    return with_envelope(members, payload=encoded[0], signatures=[{"sig": encoded[1]}])


def statement_over(members):
    """The bundle's statement, with the digests of the members as they now are."""
    statement = json.loads(payload_of(members))
    for subject in statement["subject"]:
        subject["digest"]["sha256"] = hashlib.sha256(members[subject["name"]]).hexdigest()
    return statement


def resigned(members, key, **claims):
    """What a dishonest signer can do. A claim that is an object is merged into the old one."""
    statement = statement_over(members)
    for name, claim in claims.items():
        old = statement["predicate"].get(name)
        statement["predicate"][name] = old | claim if isinstance(old, dict) else claim
    return signed(members, key, json.dumps(statement).encode())


def replaced(members, name, old, new):
    assert old in members[name], (name, old)
    return members | {name: members[name].replace(old, new, 1)}


def without(members, *names):
    return {name: data for name, data in members.items() if name not in names}


def with_tokens(members, *tokens):
    stamps = {f"timestamps/{index}.tsr": token for index, token in enumerate(tokens)}
    return {"envelope.json": members["envelope.json"]} | stamps | without(members, *stamps)
