"""One module for each kind of demand that a rule can make."""
