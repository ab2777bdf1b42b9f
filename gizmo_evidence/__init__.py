"""Audit AI agent traces against a policy, and export signed evidence."""
