import pytest

from gizmo_evidence import record
from tests.record.bank import recorded

trace = pytest.importorskip("opentelemetry.trace")
sdk = pytest.importorskip("opentelemetry.sdk.trace")


@pytest.fixture
def provider(monkeypatch):
    # The global one can be set only once in a process.
    provider = sdk.TracerProvider(shutdown_on_exit=False)
    monkeypatch.setattr(trace, "get_tracer_provider", lambda: provider)
    return provider


@pytest.fixture
def spans(provider):
    ended = []

    class Keeper(sdk.SpanProcessor):
        def on_end(self, span):
            ended.append(span)

    provider.add_span_processor(Keeper())
    return ended


def test_decisions_become_spans_under_the_current_one(provider, spans):
    with provider.get_tracer("app").start_as_current_span("agent") as agent:
        record.policy_check("limit", "allow", tool="pay", call_id="c1", arguments={"amount": 2**70})
        record.approval("ana@bank.example", False, tool="pay", call_id="c1", arguments='{"to": "\\ud83d"}')
    call = {"gen_ai.tool.name": "pay", "gen_ai.tool.call.id": "c1"}
    assert {span.name: dict(span.attributes) for span in spans if span.parent == agent.context} == {
        "policy_check limit": {
            **call,
            "policy.name": "limit",
            "policy.decision": "allow",
            "gen_ai.tool.call.arguments": '{"amount":1180591620717411303424}',
        },
        "approval pay": {
            **call,
            "approval.approver": "ana@bank.example",
            "approval.decision": "rejected",
            "gen_ai.tool.call.arguments": '{"to":"\\ud83d"}',
        },
    }


def test_a_decision_goes_into_both_the_run_and_a_span(tmp_path, spans):
    with record.run(tmp_path):
        record.policy_check("limit", "allow")
    assert [span.name for span in spans] == ["policy_check limit"]
    assert recorded(tmp_path, "policy_check") == [{"ruleId": "limit", "verdict": "allow"}]


def test_a_decision_that_goes_nowhere_warns(monkeypatch):
    monkeypatch.setattr(trace, "get_tracer_provider", trace.NoOpTracerProvider)
    with pytest.warns(record.RecordingWarning, match="OpenTelemetry is not recording"):
        record.policy_check("limit", "allow")
