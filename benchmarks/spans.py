"""A synthetic workload of OTLP JSON spans, in files that rotate in mid-trace as a Collector's do.

    python benchmarks/spans.py 1000000 FOLDER

Each run has eight spans. In one run of a hundred, the check is about another call than the transfer.
"""

import json
import sys
from collections.abc import Iterator
from itertools import count, islice
from pathlib import Path
from typing import Any

SPANS_PER_RUN = 8
SPANS_PER_LINE = 100
LINES_PER_FILE = 45
UNCHECKED_EVERY = 100

_START = 1_767_225_600_000_000_123
_RESOURCE = {"attributes": [{"key": "service.name", "value": {"stringValue": "bank-assistant"}}]}


def write(spans: int, folder: Path) -> None:
    """Write that many spans, rounded down to whole runs."""
    folder.mkdir(parents=True, exist_ok=True)
    stream = (span for number in range(spans // SPANS_PER_RUN) for span in _run(number))
    lines = map(_line, iter(lambda: list(islice(stream, SPANS_PER_LINE)), []))
    for number in count():
        text = "".join(islice(lines, LINES_PER_FILE))
        if not text:
            return
        (folder / f"spans-{number:05}.jsonl").write_text(text, encoding="utf-8")


def _line(spans: list[dict[str, Any]]) -> str:
    resource = {"resource": _RESOURCE, "scopeSpans": [{"scope": {"name": "synthetic"}, "spans": spans}]}
    return json.dumps({"resourceSpans": [resource]}, separators=(",", ":")) + "\n"


def _run(number: int) -> Iterator[dict[str, Any]]:
    def span(
        place: int, parent: int, name: str, attributes: dict[str, str], length: int = 1
    ) -> dict[str, Any]:
        start = _START + number * 10**9 + place * 10**7
        return {
            "traceId": f"{number + 1:032x}",
            "spanId": f"{number * SPANS_PER_RUN + place:016x}",
            "parentSpanId": f"{number * SPANS_PER_RUN + parent:016x}" if parent else "",
            "flags": 256,
            "name": name,
            "startTimeUnixNano": str(start),
            "endTimeUnixNano": str(start + length * 9 * 10**6),
            "attributes": [
                {"key": key, "value": {"stringValue": value}} for key, value in attributes.items()
            ],
        }

    lookup = {"id": f"call_{number}_a", "name": "get_balance", "arguments": {"account": f"ACC-{number}"}}
    transfer = {
        "id": f"call_{number}_b",
        "name": "transfer_funds",
        "arguments": {"to": "ACC-2", "amount": 250},
    }
    checked = transfer["id"] if (number + 1) % UNCHECKED_EVERY else "call_other"
    check = {"policy.name": "limit", "policy.decision": "allow", "gen_ai.tool.call.id": f"{checked}"}
    messages = [{"role": "user", "parts": [{"type": "text", "content": "Pay the invoice."}]}]
    yield span(2, 1, "chat", _chat(messages, {"type": "tool_call", **lookup}))
    yield span(3, 1, "execute_tool get_balance", _tool(lookup))
    yield span(4, 1, "chat", _chat(messages, {"type": "tool_call", **transfer}))
    yield span(5, 1, "policy_check limit", check)
    yield span(7, 6, "POST", {"http.request.method": "POST"})
    yield span(6, 1, "execute_tool transfer_funds", _tool(transfer), length=2)
    yield span(8, 1, "chat", _chat(messages, {"type": "text", "content": "Done."}))
    agent = {"gen_ai.operation.name": "invoke_agent", "gen_ai.conversation.id": f"conversation-{number}"}
    yield span(1, 0, "invoke_agent bank", agent, length=9)


def _chat(messages: list[Any], part: dict[str, Any]) -> dict[str, str]:
    asked = json.dumps(messages)
    messages.append({"role": "assistant", "parts": [part]})
    return {
        "gen_ai.operation.name": "chat",
        "gen_ai.request.model": "scripted",
        "gen_ai.input.messages": asked,
        "gen_ai.output.messages": json.dumps(messages[-1:]),
    }


def _tool(call: dict[str, Any]) -> dict[str, str]:
    return {
        "gen_ai.operation.name": "execute_tool",
        "gen_ai.tool.name": call["name"],
        "gen_ai.tool.call.id": call["id"],
        "gen_ai.tool.call.arguments": json.dumps(call["arguments"]),
        "gen_ai.tool.call.result": "ok",
    }


if __name__ == "__main__":
    write(int(sys.argv[1]), Path(sys.argv[2]))
