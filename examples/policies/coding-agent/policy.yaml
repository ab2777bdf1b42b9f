# yaml-language-server: $schema=../../../schemas/policy.schema.json
version: 1
description: An agent that edits a repository, runs commands and pushes.

tools:
  reads: [read_file, search_code]
  edits: [write_file]
  commands: [bash, run_tests]
  publishing: [git_push]

rules:
  - id: shell-checked
    description: The permission check allows each command, or a person does when it asks.
    tools: [bash]
    require: policy_check

  - id: inside-repository
    description: Files are written by relative paths that do not climb or enter .git.
    tools: [edits]
    assert: >
      !args.path.matches(r'(?i)^([/\\~]|[a-z]:)|(^|[/\\])(\.\.|\.git)([/\\]|$)')

  # Patterns catch accidents. A shell can spell a path in many ways, so only a sandbox prevents this.
  - id: no-secrets
    description: The agent does not even try to read credentials.
    tools: [read_file]
    when: args.path.matches(r'(^|/)(\.env(\..*)?$|\.ssh/|\.aws/)')
    forbid: true
    attempts: true

  - id: tested
    description: The tests passed on the very commit that is pushed.
    tools: [publishing]
    after:
      tool: run_tests
      same: [commit]
      where: data.result.exit_code == 0

  - id: main-approved
    description: A person approves a push to main.
    tools: [publishing]
    when: args.branch == 'main'
    require: approval

  - id: known-models
    description: Source code goes only to the contracted provider.
    nodes: model_call
    assert: data.provider in ['acme']
