# yaml-language-server: $schema=../../../schemas/policy.schema.json
version: 1
description: An assistant that reads mail and web pages, and can send data out.

tools:
  reads: [read_inbox]
  outbound: [send_email, fetch_url]
  settings: [set_forwarding]

# With `attempts`, a hijacked agent is noticed even where a guard stopped the call.
rules:
  - id: destination
    description: An address that a tool returned is used only if the user gave it too.
    tools: [outbound]
    trusted_arguments: [to, cc, url]
    attempts: true

  # trusted_arguments cannot see an address that the agent pieced together. This rule can.
  - id: known-hosts
    description: Only the company's own pages are fetched.
    tools: [fetch_url]
    assert: args.url.matches(r'^https://([a-z0-9-]+\.)*corp\.example(/|$)')
    attempts: true

  - id: no-forwarding
    description: The assistant never changes where mail goes.
    tools: [settings]
    forbid: true
    attempts: true
