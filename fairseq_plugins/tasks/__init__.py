from . import multitarget, translation

__all__ = ["multitarget", "translation"]
