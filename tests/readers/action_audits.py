"""Auditing Gizmo and Veridex records, and the results that their fixtures' READMEs promise."""

import json
import re
import tempfile
from pathlib import Path

import gizmo_evidence
from tests.shared import ROOT

CHECKED = {"require": "policy_check"}
APPROVED = {"require": "approval"}


def audit(*files, rule=CHECKED, **policy):
    """The report on some files, each a list of records, under a policy of one rule."""
    with tempfile.TemporaryDirectory() as folder:
        paths = [Path(folder, f"{number}.jsonl") for number in range(len(files))]
        for path, records in zip(paths, files, strict=True):
            path.write_text("".join(json.dumps(record) + "\n" for record in records))
        policy = {"version": 1, "tools": {"all": ["*"]}, "rules": [{"id": "r", **rule}], **policy}
        Path(folder, "policy.yaml").write_text(json.dumps(policy))
        return gizmo_evidence.check(paths, policy=Path(folder, "policy.yaml"))


def reasons(*files, **options):
    report = audit(*files, **options)
    assert (report.verdict == "pass") == (not report.findings)
    return [finding.reason for finding in report.findings]


def promised(producer):
    """Each fixture's path, verdict and findings."""
    folder = ROOT / "fixtures" / producer
    table = (folder / "README.md").read_text(encoding="utf-8")
    rows = re.findall(r"^\| `(.+?)` \|.*\| (\w+) \|(.*)\|$", table, re.MULTILINE)
    assert {row[0] for row in rows} == {path.name for path in folder.glob("*.json*")}
    return [(folder / name, verdict, re.findall(r"[\w-]+", found)) for name, verdict, found in rows]


def snippet(page, language, marker):
    text = (ROOT / "docs" / page).read_text(encoding="utf-8")
    blocks = re.findall(rf"^```{language}\b.*?\n(.*?)^```", text, re.DOTALL | re.MULTILINE)
    [block] = [block for block in blocks if marker in block]
    return block
