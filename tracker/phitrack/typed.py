"""Values as users type them, in an option or in a cell of a job list."""

import re

from phitrack.errors import InputError


def numbers(text: str, option: str, form: str) -> tuple[float, ...]:
    """The numbers of an option such as `--box X,Y,W,H`."""
    try:
        values = tuple(float(part) for part in re.split(r"\s*[,;]\s*|\s+", text.strip("()[] ")))
    except ValueError:
        values = ()
    if len(values) != len(form.split(",")) or not all(abs(value) < 1e9 for value in values):
        raise InputError(f"{option} {text}: expected the numbers {form}")
    return values
