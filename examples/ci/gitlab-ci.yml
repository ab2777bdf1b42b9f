# Copy into .gitlab-ci.yml, and change the two lines marked CHANGE.
agent-traces:
  stage: test
  script:
    - make traces # CHANGE: whatever writes your agent's traces to traces/
  artifacts:
    paths: [traces/]
    expire_in: 1 day
    access: developer # traces hold arguments and results

agent-audit:
  stage: test
  needs: [agent-traces]
  image: python:3.12 # not Alpine, for which the CEL library has no wheel
  variables:
    GIZMO_EVIDENCE_SOURCE: git+https://git.example/OWNER/gizmo-evidence.git@COMMIT # CHANGE: your copy
  before_script:
    - pip install --quiet "gizmo-evidence[otel] @ $GIZMO_EVIDENCE_SOURCE"
  script:
    - gizmo-evidence audit check traces/ --policy gizmo-policy.yaml --junit agent-audit.xml --markdown agent-audit.md
  artifacts:
    when: always # the reports matter most when the job fails
    paths: [agent-audit.md]
    reports:
      junit: agent-audit.xml
