"""Values as users type them, in an option or in a cell of a job list."""

import re
from collections.abc import Iterable

from phitrack.errors import InputError


def numbers(text: str, option: str, form: str) -> tuple[float, ...]:
    """The numbers of an option such as `--box X,Y,W,H`."""
    first, *others = number_groups(text, option, form)
    if others:
        raise InputError(f"{option} {text}: expected the numbers {form}")
    return first


def number_groups(text: str, option: str, form: str) -> tuple[tuple[float, ...], ...]:
    """One or more such groups of numbers, as in a cell that holds several boxes."""
    try:
        values = tuple(float(part) for part in re.split(r"\s*[,;]\s*|\s+", re.sub(r"[][()]", " ", text).strip()))
    except ValueError:
        values = ()
    size = len(form.split(","))
    groups = tuple(values[start : start + size] for start in range(0, len(values), size))
    # One box with decimal commas has eight numbers too, so several must be set apart from each other.
    apart = len(groups) == 1 or len(
        re.findall(rf"(?:[^\s,;]+\s*,\s*){{{size - 1}}}[^\s,;]+(?![^\s;]*,\d)", text)
    ) == len(groups)
    if not values or len(values) % size or not apart or not all(abs(value) < 1e9 for value in values):
        raise InputError(f"{option} {text}: expected the numbers {form}")
    return groups


def check_overrides(overrides: Iterable[str]) -> None:
    """Refuse two values for one setting: one of them would be dropped."""
    seen: dict[str, str] = {}
    for text in overrides:
        key, _, value = (part.strip() for part in text.partition("="))
        if (first := seen.setdefault(key.lower().replace("-", "_"), value)) != value:
            raise InputError(f"--set {key} is given twice, as {first} and as {value}; keep one")
