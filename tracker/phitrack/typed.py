"""Values as users type them, in an option or in a cell of a job list."""

import re
from collections.abc import Iterable
from contextlib import suppress

from phitrack.errors import InputError


def numbers(text: str, option: str, form: str) -> tuple[float, ...]:
    """The numbers in the `text` of an `option` such as --box, which has a `form` such as X,Y,W,H."""
    try:
        values = tuple(float(part) for part in re.split(r"\s*[,;]\s*|\s+", text.strip("()[] ")))
    except ValueError:
        values = ()
    if len(values) != len(form.split(",")) or not all(abs(value) < 1e9 for value in values):
        raise InputError(f"{option} {text}: expected the numbers {form}")
    return values


def number_groups(text: str, option: str, form: str) -> tuple[tuple[float, ...], ...]:
    """As `numbers` for `option` and `form`, where `text` may hold several, apart by semicolons, lines or spaces."""
    for separator in (r"$", r"[;\n]", r"(?<=[\d)\]])\s+(?=[-\d(\[])"):
        with suppress(InputError):
            return tuple(numbers(part.strip(), option, form) for part in re.split(separator, text) if part.strip())
    raise InputError(f"{option} {text}: expected the numbers {form}, with a semicolon before each further object's")


def check_overrides(overrides: Iterable[str]) -> None:
    """Refuse two values for one setting among `overrides`: one of them would be dropped."""
    seen: dict[str, str] = {}
    for text in overrides:
        key, _, value = (part.strip() for part in text.partition("="))
        if (first := seen.setdefault(key.lower().replace("-", "_"), value)) != value:
            raise InputError(f"--set {key} is given twice, as {first} and as {value}; keep one")
