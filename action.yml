name: gizmo-evidence
description: Audit AI agent traces against a policy. The step fails unless the audit passes.
branding:
  icon: check-circle
  color: green

inputs:
  traces:
    description: Trace files, folders or globs, one a line.
    required: true
  policy:
    description: The policy file. Without it, gizmo-policy.yaml; without that, every tool call needs a policy check.
    default: ""
  baseline:
    description: An earlier JSON report, whose findings do not fail the step.
    default: ""
  baseline-by:
    description: "`fingerprint`, or `tool` for traces that are made afresh in each run."
    default: fingerprint
  tolerate:
    description: Inconclusive reasons that do not fail the step, separated by commas or spaces.
    default: ""
  since:
    description: Take the runs with a step at or after this time.
    default: ""
  until:
    description: Take the runs with a step before this time.
    default: ""
  skip-unreadable:
    description: "`true` goes on without input that cannot be read, which is still an inconclusive finding."
    default: "false"
  extras:
    description: The package's extras to install, separated by commas. `otel` reads OTLP protobuf, and `s3` reads s3:// prefixes.
    default: otel

outputs:
  exit-code:
    description: 0 for a pass, 1 if a rule failed, 2 for unusable input, 3 if something is inconclusive.
    value: ${{ steps.audit.outputs.exit-code }}
  sarif:
    description: The path of the SARIF report. Empty unless the audit was whole, since an upload closes the alerts that it lacks.
    value: ${{ steps.audit.outputs.sarif }}
  junit:
    description: The path of the JUnit report, or empty if none was written.
    value: ${{ steps.audit.outputs.junit }}
  markdown:
    description: The path of the Markdown report, which is also the job's summary, or empty if none was written.
    value: ${{ steps.audit.outputs.markdown }}

# Inputs reach the scripts through the environment, so that a shell never reads one as code.
runs:
  using: composite
  steps:
    - id: python
      uses: actions/setup-python@v6
      with:
        python-version: "3.12"
        update-environment: false

    - id: install
      name: Install gizmo-evidence
      shell: bash
      env:
        PYTHON: ${{ steps.python.outputs.python-path }}
        EXTRAS: ${{ inputs.extras }}
      run: |
        venv=$(mktemp -d "$RUNNER_TEMP/gizmo-evidence.XXXXXX")
        "$PYTHON" -I -m venv "$venv"
        "$venv/bin/pip" install --quiet --disable-pip-version-check "$GITHUB_ACTION_PATH${EXTRAS:+[$EXTRAS]}"
        echo "program=$venv/bin/gizmo-evidence" >> "$GITHUB_OUTPUT"

    - id: audit
      name: Audit the traces
      shell: bash
      env:
        PROGRAM: ${{ steps.install.outputs.program }}
        TRACES: ${{ inputs.traces }}
        POLICY: ${{ inputs.policy }}
        BASELINE: ${{ inputs.baseline }}
        BASELINE_BY: ${{ inputs.baseline-by }}
        TOLERATE: ${{ inputs.tolerate }}
        SINCE: ${{ inputs.since }}
        UNTIL: ${{ inputs.until }}
        SKIP_UNREADABLE: ${{ inputs.skip-unreadable }}
      run: |
        reports=$(mktemp -d "$RUNNER_TEMP/gizmo-reports.XXXXXX")
        options=(--sarif "$reports/audit.sarif" --junit "$reports/audit.xml" --markdown "$reports/audit.md")
        [ -z "$POLICY" ] || options+=(--policy "$POLICY")
        [ -z "$BASELINE" ] || options+=(--baseline "$BASELINE" --baseline-by "${BASELINE_BY:-fingerprint}")
        [ -z "$SINCE" ] || options+=(--since "$SINCE")
        [ -z "$UNTIL" ] || options+=(--until "$UNTIL")
        [ "$SKIP_UNREADABLE" != true ] || options+=(--skip-unreadable)
        for reason in ${TOLERATE//,/ }; do options+=(--tolerate "$reason"); done

        code=0
        IFS=$'\r\n'
        # shellcheck disable=SC2086 # split into lines, then globbed
        "$PROGRAM" audit check "${options[@]}" -- $TRACES || code=$?

        {
          echo "exit-code=$code"
          case $code in 0 | 1 | 3) echo "sarif=$reports/audit.sarif" ;; esac
          [ ! -f "$reports/audit.xml" ] || echo "junit=$reports/audit.xml"
          [ ! -f "$reports/audit.md" ] || echo "markdown=$reports/audit.md"
        } >> "$GITHUB_OUTPUT"
        [ ! -f "$reports/audit.md" ] || cat "$reports/audit.md" >> "$GITHUB_STEP_SUMMARY"
        exit "$code"
