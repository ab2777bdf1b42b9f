"""A small agent's parts, and ways to look at what it recorded."""

import subprocess
import sys
import textwrap

import gizmo_evidence
from gizmo_evidence import record
from tests.reading import nodes_of, read

CHECKED = "rules: [{id: checked, tools: [transfer*], require: policy_check}]"


@record.tool
def transfer(amount, to="ACC-2"):
    return f"sent {amount}"


def check(verdict, amount=None, call_id=None, rule="limit"):
    arguments = None if amount is None else {"amount": amount}
    record.policy_check(rule, verdict, tool="transfer", call_id=call_id, arguments=arguments)


def runs_in(folder):
    runs, reading = read(*(path.read_bytes() for path in sorted(folder.glob("*.json"))))
    assert not reading.unreadable
    return runs


def data_of(run, kind):
    return [node.data for node in nodes_of(run, kind)]


def recorded(folder, kind):
    (run,) = runs_in(folder)
    return data_of(run, kind)


def audit(traces, policy=CHECKED):
    """The verdict, then each finding's reason."""
    path = traces.with_name(f"{traces.name}-policy.yaml")
    path.write_text(f"version: 1\n{policy}\n")
    report = gizmo_evidence.check([traces], policy=path)
    return " ".join([report.verdict, *(finding.reason for finding in report.findings)])


def python(source, folder):
    command = [sys.executable, "-c", textwrap.dedent(source)]
    return subprocess.run(command, cwd=folder, capture_output=True, text=True, timeout=60)
