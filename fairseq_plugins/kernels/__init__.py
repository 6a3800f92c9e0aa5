"""The operations that `lazy_lstm` is built from: one interface and three backends.

`interface.Backend` defines the operations, and `selection.select_backend` chooses a backend.
"""
