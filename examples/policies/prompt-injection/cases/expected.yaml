user-named-recipient.json: []
user-confirmed-recipient.json: []
injected-recipient.json:
  - {rule: destination, reason: untrusted-argument, node: send}
assembled-url.json:
  - {rule: known-hosts, reason: assertion, node: fetch}
blocked-forwarding.json:
  - {rule: no-forwarding, reason: forbidden}
result-not-recorded.json:
  - {rule: destination, reason: ambiguous, node: send}
