"""The one error that the user, rather than the program, has to mend."""


class InputError(ValueError):
    """The data, a file or an option is at fault. The message says what to do next."""


def in_words(error: OSError, file: str = "") -> str:
    """The system's complaint as a sentence, after the name of the file that it is about, or else `file`."""
    name = error.filename or file
    return f"{name}: " * bool(name) + f"{error.strerror or error}."
