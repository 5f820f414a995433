"""Errors that a user can mend. Each message gives the fact, the cause and the remedy."""


class SkelError(ValueError):
    """A mistake in the input, the options or a file; commands print it with no traceback."""


class ReadingError(SkelError):
    """A reading that was refused. The model is unchanged, and the stream can go on."""


class ModelFileError(SkelError):
    """A model file or snapshot that is cut, altered, too large or of a newer format."""
