"""The manual's snippets, run in the real frameworks and audited. `make test-frameworks` installs those."""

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
    (tmp_path / "tracing.py").write_text(SNIPPETS["tracing.py"])
    (tmp_path / snippet).write_text(edit(SNIPPETS[snippet]))
    (tmp_path / "policy.yaml").write_text(POLICY)
    with scripted_model(amounts) as (url, received):
        # Nothing is inherited, so no real key, proxy or LangSmith setting applies.
        environment = {"OPENAI_BASE_URL": url, "OPENAI_API_KEY": "unused", "LANGSMITH_TRACING": "false"}
        command = [sys.executable, snippet]
        done = subprocess.run(
            command, cwd=tmp_path, env=environment, capture_output=True, text=True, timeout=120
        )

    assert done.stdout.endswith("Done.\n") or done.stderr.endswith("PermissionError: Over the limit.\n"), (
        done.stderr
    )
    assert "RecordingWarning" not in done.stderr
    assert [amount for amount in amounts if f"sent {amount} to" in received[-1]] == sent
    report = gizmo_evidence.check([tmp_path / "traces"], policy=tmp_path / "policy.yaml")
    assert (report.verdict, [finding.reason for finding in report.findings]) == (verdict, reasons)
