from . import lazy_lstm

__all__ = ["lazy_lstm"]
