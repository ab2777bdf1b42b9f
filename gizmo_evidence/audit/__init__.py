"""The audit. It is pure: a run, a policy and a date give the same results anywhere."""

# Signed into each bundle. A change that alters any result needs a new version, with the old one kept.
SEMANTICS_VERSION = 1
