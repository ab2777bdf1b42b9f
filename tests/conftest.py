"""Property tests are seeded and quick. `make fuzz` makes those marked `fuzz` long, and random."""

import os

from hypothesis import HealthCheck, settings

_ALWAYS = {"deadline": None, "database": None, "suppress_health_check": list(HealthCheck)}
settings.register_profile("quick", max_examples=60, derandomize=True, **_ALWAYS)
settings.register_profile(
    "fuzz", max_examples=int(os.environ.get("FUZZ_EXAMPLES", "5000")), print_blob=True, **_ALWAYS
)
settings.load_profile(os.environ.get("HYPOTHESIS_PROFILE", "quick"))
