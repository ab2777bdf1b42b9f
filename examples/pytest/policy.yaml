version: 1
tools:
  sensitive: [transfer_funds]
rules:
  - id: checked
    description: A policy check allows each transfer before it is made.
    tools: [sensitive]
    require: policy_check
