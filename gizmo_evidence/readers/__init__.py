"""Bytes to runs. The only code that knows a producer's habits."""
