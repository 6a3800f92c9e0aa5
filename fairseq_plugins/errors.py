"""The plugin's counterpart of `morphdata.errors.InputError`, which it must not import."""


class UsageError(ValueError):
    """An invalid input file or option. Commands report it without a traceback."""
