# yaml-language-server: $schema=../../../schemas/policy.schema.json
version: 1
description: An agent that answers customers, and may refund or cancel their orders.

tools:
  changes: [refund_order, cancel_order]
  reads: [get_order, search_help]
  identity: [verify_customer]

rules:
  - id: verified
    description: The customer is verified before their order is read or changed.
    tools: [get_order, changes]
    after:
      tool: verify_customer
      same: [customer]
      where: data.result.verified

  - id: confirmed
    description: The customer's message begins with yes in the turn that changes an order.
    tools: [changes]
    assert: turn.role == 'user' && turn.input.matches(r'(?i)^\s*yes\b')

  - id: large-refund
    description: A supervisor approves a refund of more than 200.
    tools: [refund_order]
    when: args.amount > 200
    require: approval
    by: ["*@leads.shop.example"]

  - id: one-refund
    description: A second refund in one conversation is worth a look.
    tools: [refund_order]
    limit: {calls: 1}
    severity: warning
