"""The one error that the user, rather than the program, has to mend."""


class InputError(ValueError):
    """The data, a file or an option is at fault. The message says what to do next."""
