# Save as .github/workflows/agent-audit.yml, and change the two lines marked CHANGE.
name: Agent audit

on:
  pull_request:
  push:
    branches: [main]

permissions: {}

jobs:
  audit:
    runs-on: ubuntu-latest
    permissions:
      contents: read
      actions: read # the upload needs this in a private repository
      security-events: write
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false

      - name: Run the agent's scenarios
        run: make traces # CHANGE: whatever writes your agent's traces to traces/

      - id: audit
        uses: OWNER/gizmo-evidence@COMMIT # CHANGE: where your copy is, and the commit to pin
        with:
          traces: traces/
          policy: gizmo-policy.yaml

      # Leave this step out if the repository has no code scanning. The job's summary does not need it.
      - name: Show the findings in code scanning
        if: ${{ !cancelled() && steps.audit.outputs.sarif != '' }}
        uses: github/codeql-action/upload-sarif@v4
        with:
          sarif_file: ${{ steps.audit.outputs.sarif }}
          category: agent-audit
