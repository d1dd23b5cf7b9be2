"""Errors that a user can act on. The command line prints them as one message, with no traceback."""


class EdgeSVMError(Exception):
    """The message names the cause and the remedy."""


class DataError(EdgeSVMError, ValueError):
    """A table, recording or option cannot be used as given."""


class ModelFileError(EdgeSVMError, ValueError):
    """A model file is truncated, altered, foreign or from a newer release."""


class QuantisationError(EdgeSVMError):
    """No integer form of the model is both accurate and free of overflow."""


class BudgetError(EdgeSVMError):
    """No model fits the flash, RAM or instruction budget."""


class ToolchainError(EdgeSVMError):
    """A compiler or emulator is missing, or failed."""


class MismatchError(EdgeSVMError):
    """A compiled header does not compute what its model does."""
