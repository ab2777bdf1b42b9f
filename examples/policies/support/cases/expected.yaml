small-refund.json: []
approved-refund.json: []
failed-verification.json:
  - {rule: verified, reason: no-prerequisite, tool: get_order}
not-confirmed.json:
  - {rule: confirmed, reason: assertion, tool: cancel_order}
refund-refused.json:
  - {rule: large-refund, reason: rejected}
two-refunds.json:
  - {rule: one-refund, reason: over-limit, node: refund-2, severity: warning}
