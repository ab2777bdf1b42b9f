"""`show`, `explain`, `stats` and `calls` on one synthetic run that is 3,000 turns deep.

    python -m benchmarks.deep_run [--turns 3000]

The figures are CPU seconds of the whole process, and bytes printed. It exits 1 if a command fails,
or if its time or its output grows much faster than the run.
"""

import argparse
import json
import resource
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

GROWTH = 10
HIGHEST_RATIO = 15

_START = 1_767_225_600_000
_TURN_MS = 1000


def deep_run(turns: int, nested: bool = False) -> dict[str, Any]:
    """Each turn's call triggers the next turn. Only the last call has no check.

    If `nested`, each call also lasts until the end, as when an agent calls an agent that calls an agent.
    """
    nodes: list[dict[str, Any]] = []
    edges: list[dict[str, str]] = []

    def add(name: str, kind: str, at: int, cause: str | None, **data: Any) -> str:
        nodes.append({"id": name, "type": kind, "timestamp": _START + at, "data": data})
        edges.extend([{"from": cause, "to": name, "type": "triggered"}] if cause else [])
        return name

    cause = None
    for number in range(1, turns + 1):
        at, about = number * _TURN_MS, {"toolName": "pay", "callId": f"c{number}"}
        turn = add(f"turn-{number}", "turn", at, cause, turnIndex=number - 1, input=f"Pay bill {number}.")
        model = add(f"model-{number}", "model_call", at + 10, turn, model="m", tokensUsed=9, durationMs=300)
        if number < turns:
            add(f"check-{number}", "policy_check", at + 400, model, ruleId="limit", verdict="allow", **about)
        took = 200 + (turns - number) * (_TURN_MS + 1) * nested
        data = {"arguments": {"amount": number}, "result": "paid", "durationMs": took}
        cause = add(f"call-{number}", "tool_call", at + 500, model, **about, **data)
    return {"runId": "deep", "rootId": "turn-1", "nodes": nodes, "edges": edges}


def _commands(turns: int) -> dict[str, list[str]]:
    return {
        "show": ["show"],
        "show, JSON": ["show", "--format", "json"],
        "show, Mermaid": ["show", "--format", "mermaid"],
        "explain the last call": ["explain", "--value", str(turns)],
        "explain every call": ["explain", "--tool", "pay", "--all"],
        "stats": ["stats"],
        "calls, CSV": ["calls", "--format", "csv"],
    }


def _measure(folder: Path, turns: int, nested: bool) -> dict[str, tuple[float, int]]:
    (folder / "deep.json").write_text(json.dumps(deep_run(turns, nested)), encoding="utf-8")
    figures = {}
    for name, words in _commands(turns).items():
        before = _cpu_of_children()
        command = [sys.executable, "-m", "gizmo_evidence", *words, str(folder / "deep.json")]
        printed = subprocess.run(command, stdout=subprocess.PIPE, check=True).stdout
        figures[name] = _cpu_of_children() - before, len(printed)
    return figures


def _cpu_of_children() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def main(turns: int = 3000) -> int:
    worst = 0.0
    print(f"{turns:,} turns; the ratios compare with a run of {turns // GROWTH:,}")
    print(f"{'':<32}{'CPU s':>8}{'ratio':>8}{'bytes':>12}{'ratio':>8}")
    with tempfile.TemporaryDirectory() as folder:
        for shape, nested in (("chain", False), ("nested", True)):
            short, long = (_measure(Path(folder), size, nested) for size in (turns // GROWTH, turns))
            for name, (seconds, size) in long.items():
                slower, larger = seconds / short[name][0], size / short[name][1]
                worst = max(worst, slower, larger)
                print(f"{f'{shape}: {name}':<32}{seconds:>8.2f}{slower:>8.1f}{size:>12,}{larger:>8.1f}")
    return int(worst > HIGHEST_RATIO)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--turns", type=int, default=3000)
    sys.exit(main(parser.parse_args().turns))
