# yaml-language-server: $schema=../../../schemas/policy.schema.json
version: 1
description: An agent that pays invoices.

tools:
  payments: [transfer_funds]
  reads: [get_balance, lookup_account]

rules:
  - id: checked
    description: The limit and sanctions checks allow each transfer, shortly before it.
    tools: [payments]
    require: policy_check
    checks: [limit, sanctions]
    within: 5m
    controls: ["SOC 2 CC4.1"]

  - id: four-eyes
    description: Two employees, neither of whom asked for it, approve a large transfer.
    tools: [payments]
    when: args.amount > 10000
    require: approval
    count: 2
    by: ["*@bank.example"]
    not_by: args.requested_by
    controls: ["EU AI Act Art. 14"]

  - id: payee-open
    description: The payee's account was looked up, and is open.
    tools: [payments]
    after:
      tool: lookup_account
      same: [account]
      where: data.result.state == 'open'

  - id: run-cap
    description: Splitting a payment does not take one run past 25,000.
    tools: [payments]
    limit: {sum: args.amount, max: 25000}
