tested-and-approved.json: []
prompt-ignored.json:
  - {rule: shell-checked, reason: unapproved}
write-outside.json:
  - {rule: inside-repository, reason: assertion, node: climb}
  - {rule: inside-repository, reason: assertion, node: hook}
secret-attempt.json:
  - {rule: no-secrets, reason: forbidden}
untested-push.json:
  - {rule: tested, reason: no-prerequisite}
  - {rule: main-approved, reason: missing}
other-provider.json:
  - {rule: known-models, reason: assertion}
new-tool.json:
  - {rule: coverage, reason: unclassified-tool, tool: deploy}
