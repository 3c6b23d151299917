"""The one error that users are meant to see."""

import re


class InputError(ValueError):
    """Something the user gave cannot be used. The message is one line that names the input and the cause.

    It names an argument as Python does, in backticks: `init`, or for a switch `force=True`.
    """


def with_options(message: object) -> str:
    """`message` for the user of a command: each argument that it names is spelt as the option, such as --force."""
    text = str(message).replace("`overrides`", "--set")
    return re.sub(r"`([a-z][a-z_]*)(?:=True)?`", lambda name: "--" + name[1].replace("_", "-"), text)
