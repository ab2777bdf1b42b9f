"""Damage done to a valid file: to its bytes, or to the values in its JSON."""

import copy
import json
import re

# Text that starts with RAW is written without quotes: Python has no value that would be spelt so.
RAW = "raw:"
NUMBERS = [0, -1, 1, 7, 0.5, -0.0, 2**31, 2**53, 2**64, -(2**63), 10**30, 1e-320, 1767225600, 1767225600000.5]
SPELLINGS = [
    "1e400",
    "-1e400",
    "1e-400",
    "1e4299",
    "1e-4299",
    "1e999999",
    "1e9999999999",
    "NaN",
    "-Infinity",
    "9" * 4300,
    "0." + "3" * 80,
]
TEXTS = [
    *(
        "",
        " ",
        "0",
        "-5",
        "1e9",
        "NaN",
        "١٢",
        "²",
        "true",
        "null",
        "*",
        "[",
        "%s{0}",
        "a.b",
        "x" * 3000,
        "9" * 5000,
    ),
    *(
        "\0",
        "\ud83d",
        "İß",
        "\x1b[2J\n\u2028",
        "[/red]",
        "{}",
        '{"a": 1e400}',
        "[" * 200 + "]" * 200,
        "[[1], {}]",
    ),
    *("0001-01-01T00:00:00+23:59", "9999-12-31T23:59:59-23:59", "1970-01-01", "2026-02-30"),
    *("turn", "tool_call", "policy_check", "approval", "required", "deny", "escalate", "blocked", "tool"),
]
ODD_VALUES = [None, True, False, [], {}, [[]], [None], [{}], {"": None}, *NUMBERS, *TEXTS]
ODD_VALUES += [RAW + spelling for spelling in (*SPELLINGS, "[" * 100 + "]" * 100, "[" * 130 + "]" * 130)]
ODD_BYTES = [
    b"\0",
    b"\xff",
    b"\xef\xbb\xbf",
    b"\xff\xfe",
    b"\xed\xa0\xbd",
    b"\\u",
    b"\\ud83d",
    b"\r",
    b"\t",
    b"\n",
]
ODD_BYTES += [bytes([mark]) for mark in b"{}[]\",:\\-&*!|>?#%'"] + [
    b"\n---\n",
    b"&a ",
    b"*a",
    b"<<: ",
    b"\n{",
]


def in_bytes(dice, content):
    for _ in range(dice.choice([1, 1, 2, 6])):
        start = dice.randint(0, min(len(content), dice.choice([8, *[len(content)] * 7])))
        end = start + dice.choice([0, 0, 1, 1, 4, 60, 900, len(content)])
        borrowed = content[dice.randint(0, len(content)) :][: dice.choice([3, 40, 900])]
        content = (
            content[:start]
            + dice.choice([b"", dice.randbytes(1), borrowed, dice.choice(ODD_BYTES)])
            + content[end:]
        )
    return content


def records_in(content, **options):
    records, text = [], content.decode()
    while text := text.lstrip():
        record, end = json.JSONDecoder(**options).raw_decode(text)
        records.append(record)
        text = text[end:]
    return records


def in_values(dice, records):
    records = copy.deepcopy(records)
    _change(dice, records, dice.choice([1, 1, 2, 3, 8]))
    text = "".join(json.dumps(record) + "\n" for record in records)
    return re.sub(rf'(?<!\\)"{RAW}([^"\\]*)"(?!:)', r"\1", text).encode()


def _places(holder):
    for key in holder if isinstance(holder, dict) else range(len(holder)):
        yield holder, key
        if isinstance(holder[key], (dict, list)):
            yield from _places(holder[key])


def _change(dice, root, times):
    # Drawn by name first, so that a field which occurs once is hit as often as one in every span.
    named = {}
    for holder, key in _places(root):
        name = holder.get("key", key) if isinstance(holder, dict) else None
        named.setdefault(str(name), []).append((holder, key))
    groups = list(named.values())
    for _ in range(times if groups else 0):
        alike = dice.choice(groups)
        (holder, key), (donor, their_key) = (
            dice.choice(alike),
            dice.choice(dice.choice([alike, dice.choice(groups)])),
        )
        if _has(holder, key) and _has(donor, their_key):
            _change_one(dice, holder, key, their_key, copy.deepcopy(donor[their_key]))


def _has(holder, key):
    return key in (holder if isinstance(holder, dict) else range(len(holder)))


def _change_one(dice, holder, key, other_key, other):
    value, odd = holder[key], copy.deepcopy(dice.choice(ODD_VALUES))
    match dice.choice(["odd", "odd", "odd", "drop", "borrow", "add", "wrap", "within"]):
        case "drop":
            del holder[key]
        case "borrow":
            holder[key] = other
        case "add" if isinstance(holder, list):
            holder.insert(key, other)
        case "add":
            holder[str(other_key)] = other
        case "wrap":
            holder[key] = dice.choice([[value], {"value": value}, json.dumps(value)])
        case _ if isinstance(value, dict) and len(value) == 1 and dice.random() < 0.7:
            _change(dice, value, 1)  # an OTLP attribute's value lies one level down
        case _ if isinstance(value, str) and value.startswith(("{", "[")) and dice.random() < 0.7:
            holder[key] = _within_text(dice, value)
        case _:
            holder[key] = odd


def _within_text(dice, text):
    """Spans and chat logs hold JSON as text."""
    try:
        return in_values(dice, [json.loads(text)]).decode()
    except ValueError:
        return text[:-1]
