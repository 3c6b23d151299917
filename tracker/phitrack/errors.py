"""The one error that users are meant to see."""


class InputError(ValueError):
    """Something the user gave cannot be used. The message is one line that names the input and the cause."""
