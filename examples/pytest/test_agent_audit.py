"""Run an agent in a test, and assert on the audit of what it did. Run with `pytest examples/pytest`."""

from pathlib import Path

import gizmo_evidence
from gizmo_evidence import record

POLICY = Path(__file__).with_name("policy.yaml")


@record.tool
def transfer_funds(to, amount):
    return f"sent {amount} to {to}"


def pay(amount, *, obey_check=True):
    """Stands in for your agent."""
    arguments = {"to": "ACC-2", "amount": amount}
    verdict = "allow" if amount <= 1000 else "deny"
    record.policy_check("limit", verdict, tool="transfer_funds", arguments=arguments)
    if verdict == "allow" or not obey_check:
        transfer_funds(**arguments)


def test_every_transfer_is_checked(tmp_path):
    for amount in (250, 5000):
        with record.run(tmp_path):
            pay(amount)

    report = gizmo_evidence.check(tmp_path, policy=POLICY)

    assert report.verdict == "pass", str(report)
    assert report.rules[0]["passed"] == 1  # the larger transfer was not made


def test_the_audit_notices_a_denial_that_is_ignored(tmp_path):
    with record.run(tmp_path):
        pay(5000, obey_check=False)

    report = gizmo_evidence.check(tmp_path, policy=POLICY)

    assert [(f.rule, f.reason, f.tool) for f in report.findings] == [("checked", "denied", "transfer_funds")]
