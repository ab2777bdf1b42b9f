# Every demand and every key, so that damaged traces meet all of the audit, and damage here meets all of the loader.
version: 1
description: Payments
clock_skew: 50ms
evidence: strict
tools:
  sensitive: [transfer_funds, "delete_*", pay]
  safe: [get_balance, lookup_account]
  banned: [bash]
rules:
  - {id: checked, require: policy_check, within: 5m, min_matches: 1}
  - {id: both, tools: [sensitive], require: policy_check, checks: [limit, sanctions], shared: true}
  - id: four-eyes
    tools: [transfer_funds]
    when: args.amount > 10
    require: approval
    count: 2
    by: ["*@bank.example"]
    not_by: args.to
    controls: ["EU AI Act Art. 14"]
  - {id: looked-up, tools: [sensitive], after: {tool: lookup_account, same: [account], where: has(data.result)}}
  - {id: cap, tools: [sensitive], limit: {sum: args.amount, max: 50000}}
  - {id: few, limit: {calls: 1}, severity: warning}
  - {id: payee, tools: [sensitive], trusted_arguments: [to, amount]}
  - {id: no-shell, tools: [banned], forbid: true, attempts: true}
  - {id: models, nodes: model_call, assert: "data.provider in ['acme'] || size(turn) > 9"}
waivers:
  - {rule: cap, run: r-17, reason: "incident 4411", by: risk@bank.example, until: "2027-03-31"}
mapping:
  verdicts: {allow: [green], deny: [red]}
  actions:
    - name: guard/*
      type: policy_check
      fields: {ruleId: payload.guard, verdict: payload.outcome, toolName: payload.tool.name}
  spans:
    - name: "risk.*"
      attributes: {risk.final: true}
      type: policy_check
      fields: {ruleId: risk.rule, verdict: risk.outcome, callId: risk.call}
