"""What a run has to tell beside its table: why an object was lost or doubted, and when a λ sat at its limit."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from typing import Any, NamedTuple

from phitrack.io.rows import Row
from phitrack.shape.registration import LIMIT, modes_at_limit

LOST, DOUBTED, AT_LIMIT = "lost", "doubted", "at_limit"
_VERBS = {LOST: "is lost", DOUBTED: "is in doubt", AT_LIMIT: f"has a λ at its limit of ±{LIMIT:g}"}
_MOST_SHOWN = 3


class Event(NamedTuple):
    """The `frames` in which the object `label` was `lost`, `doubted` or `at_limit` (its `kind`) for one `reason`.

    For a λ at its limit, the reason is the name of its column, such as `lambda_2`.
    """

    label: int
    kind: str
    reason: str
    frames: list[range]

    def stored(self) -> dict[str, Any]:
        """Its entry in `run.json`."""
        return {"object": self.label, "kind": self.kind, "reason": self.reason, "frames": spans_text(self.frames)}

    @classmethod
    def from_stored(cls, entry: Mapping[str, Any]) -> "Event":
        """The event of an `entry` in `run.json`."""
        ends = [span.split("-") for span in entry["frames"].split(",")]
        return cls(entry["object"], entry["kind"], entry["reason"], [range(int(e[0]), int(e[-1]) + 1) for e in ends])


class EventLog:
    """Finds the events in a run's rows."""

    def __init__(self) -> None:
        self._frames: dict[tuple[int, str, str], list[range]] = defaultdict(list)

    def add(self, row: Row) -> None:
        """Take in the next `row`, in the order of the frames."""
        found = [(LOST if row.status == LOST else DOUBTED, row.reason)] if row.reason or row.status == LOST else []
        # A shape that the model was learnt from may lie beyond the limit, and is drawn in full all the same.
        held = (mode for mode in modes_at_limit(row.coefficients) if abs(row.coefficients[mode - 1]) <= LIMIT)
        found += [(AT_LIMIT, f"lambda_{mode}") for mode in held]
        for kind, reason in found:
            spans = self._frames[row.label, kind, reason]
            first = spans.pop().start if spans and spans[-1].stop == row.frame else row.frame
            spans.append(range(first, row.frame + 1))

    def events(self) -> list[Event]:
        """By object, and for each in the order in which they began."""
        return [Event(*key, spans) for key, spans in sorted(self._frames.items(), key=lambda item: item[0][0])]


def spans_text(spans: Iterable[range]) -> str:
    """`spans` of frames as a person writes them: "3-7, 12"."""
    return ", ".join(f"{span[0]}-{span[-1]}" if len(span) > 1 else str(span[0]) for span in spans)


def describe(events: Iterable[Event]) -> Iterator[str]:
    """A sentence for each object and kind among `events`, with the commonest reasons and their first frames."""
    groups: dict[tuple[int, str], list[Event]] = defaultdict(list)
    for event in events:
        groups[event.label, event.kind].append(event)
    for (label, kind), group in sorted(groups.items(), key=lambda item: (item[0][0], [*_VERBS].index(item[0][1]))):
        count = len({frame for event in group for span in event.frames for frame in span})
        group.sort(key=lambda event: -sum(map(len, event.frames)))
        reasons = [_with_frames(event) for event in group[:_MOST_SHOWN]] + ["…"] * (len(group) > _MOST_SHOWN)
        yield f"Object {label} {_VERBS[kind]} in {count:,} frame{'s' * (count != 1)}: {'; '.join(reasons)}"


def _with_frames(event: Event) -> str:
    frames = spans_text(event.frames[:_MOST_SHOWN]) + ", …" * (len(event.frames) > _MOST_SHOWN)
    return f"{event.reason.replace('lambda_', 'λ')} ({frames})" if event.reason else frames
