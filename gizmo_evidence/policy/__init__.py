"""Loading a policy, and evaluating its expressions."""
