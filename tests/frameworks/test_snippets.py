"""The manual's snippets, run in the real frameworks and audited. `make test-frameworks` installs those."""

import re
import subprocess
import sys
from importlib.util import find_spec

import pytest

import gizmo_evidence
from tests.frameworks.scripted_model import scripted_model
from tests.record.snippets import SNIPPETS, as_written, ignoring_denial, without_check

FRAMEWORKS = {
    "pydantic_agent.py": "pydantic_ai",
    "openai_agent.py": "agents",
    "langgraph_agent.py": "langgraph",
}
# Strict, because the manual says that each snippet checks before the tool's span begins.
POLICY = """
version: 1
evidence: strict
tools: {sensitive: [transfer_funds]}
rules: [{id: checked, tools: [sensitive], require: policy_check, checks: [limit]}]
"""

# All or none, so that one failed installation cannot pass as a skip.
pytestmark = pytest.mark.skipif(
    not any(map(find_spec, FRAMEWORKS.values())), reason="no framework is installed"
)


@pytest.mark.parametrize("snippet", FRAMEWORKS)
@pytest.mark.parametrize(
    ("edit", "amounts", "sent", "verdict", "reasons"),
    [
        pytest.param(as_written, [250, 40], [250, 40], "pass", [], id="allowed"),
        pytest.param(as_written, [5000], [], "pass", [], id="blocked"),
        pytest.param(without_check, [250], [250], "fail", ["missing"], id="unchecked"),
        pytest.param(ignoring_denial, [250, 5000], [250, 5000], "fail", ["denied"], id="denial-ignored"),
    ],
)
def test_snippet(tmp_path, snippet, edit, amounts, sent, verdict, reasons):
    assert run(tmp_path, edit(SNIPPETS[snippet]), amounts) == sent
    assert audit(tmp_path, POLICY) == (verdict, reasons)


@pytest.mark.parametrize("snippet", FRAMEWORKS)
def test_an_approval_recorded_beside_the_check(tmp_path, snippet):
    approval = "record.approval('ana@bank.example', verdict == 'allow', "
    source = re.sub(
        r'( +)record\.policy_check\("limit", verdict, (.*)', rf"\g<0>\n\1{approval}\2", SNIPPETS[snippet]
    )
    assert run(tmp_path, source, [250, 40]) == [250, 40]
    for approver, result in [("ana", ("pass", [])), ("bo", ("fail", ["missing", "missing"]))]:
        demand = f"approval, by: [{approver}@bank.example]"
        assert audit(tmp_path, POLICY.replace("policy_check, checks: [limit]", demand)) == result


def run(folder, source, amounts):
    """Has the model ask for these transfers, and gives those that it was told were made."""
    (folder / "tracing.py").write_text(SNIPPETS["tracing.py"])
    (folder / "agent.py").write_text(source)
    with scripted_model(amounts) as (url, received):
        # Nothing is inherited, so no real key, proxy or LangSmith setting applies.
        # The OpenAI Agents instrumentor takes the place of that SDK's own upload.
        environment = {"OPENAI_BASE_URL": url, "OPENAI_API_KEY": "unused", "LANGSMITH_TRACING": "false"}
        command = [sys.executable, "agent.py"]
        done = subprocess.run(
            command, cwd=folder, env=environment, capture_output=True, text=True, timeout=120
        )

    assert done.stdout.endswith("Done.\n") or done.stderr.endswith("PermissionError: Over the limit.\n"), (
        done.stderr
    )
    assert "RecordingWarning" not in done.stderr
    return [amount for amount in amounts if f"sent {amount} to" in received[-1]]


def audit(folder, policy):
    (folder / "policy.yaml").write_text(policy)
    report = gizmo_evidence.check([folder / "traces"], policy=folder / "policy.yaml")
    return report.verdict, [finding.reason for finding in report.findings]
