"""Only `benchmark` knows the shapes that MACE's program needs to run its model."""

from tfsmith.features.checks.linkage import checks

__all__ = ["checks"]
