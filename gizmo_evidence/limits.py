"""The largest input that is accepted. docs/limits.md lists the same values."""

KIB = 1024
MIB = 1024 * KIB
GIB = 1024 * MIB

# Traces and bundles
RECORD_BYTES = 256 * MIB
NESTING = 128
NUMBER_DIGITS = 4300  # CPython's own bound on turning text into an integer
EXPANSION_RATIO = 1000  # applies once a compressed file has grown past RECORD_BYTES

# Bundles
SUBJECTS = 1024
SIGNATURES = 32
MEMBER_BYTES = 8 * GIB - 1  # the most that a ustar header can state
ENVELOPE_BYTES = 8 * MIB
TIMESTAMP_BYTES = 64 * KIB

# Policies, keys and trust files
POLICY_BYTES = 1 * MIB
POLICY_VALUES = 100_000  # counted with aliases expanded
EXPRESSION_CHARACTERS = 4096
EXPRESSION_ITERATIONS = 10_000  # fixed by the CEL library
KEY_BYTES = 1 * MIB

# Outside services
SIGNER_SECONDS = 120
