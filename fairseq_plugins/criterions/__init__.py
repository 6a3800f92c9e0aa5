from . import fused

__all__ = ["fused"]
