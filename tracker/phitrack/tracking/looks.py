"""When and where the network looks. That depends on the frames, never on the clock, so runs repeat exactly."""

from dataclasses import replace

import numpy as np

from phitrack.geometry import Box, Outline, enclosing_box
from phitrack.settings.network import NetworkSettings
from phitrack.terms.network import Crop, Look, NetworkTerm, crop_box
from phitrack.tracking import judging
from phitrack.tracking.confidence import CONFIDENT, area_jumped
from phitrack.tracking.proposal import Proposal
from phitrack.tracking.redetection import within_reach

FAST_CHANGE = 0.8
"""The shares of the outline that have changed other than rigidly since the last look, added up."""
LOW_CONFIDENCE = 0.4
"""Below this confidence an object with neighbours may lose its identity, and is looked at twice as often."""
_DOUBT_MARGIN = 0.5
"""The most room that doubt adds round an object, as a share of its reach."""
_BROKEN_FLOW = 0.5
"""The share of the window that flow explains, below which a break in the frames may be a cut."""
_SEARCH_PRESENCE = -3.0
"""In a wide view the object is small, and log-odds of presence as low as this are worth a closer look."""
_SEARCH_MARGIN, _WIDER = 0.75, 0.25


def look_is_due(proposal: Proposal, crowded: bool, settings: NetworkSettings) -> bool:
    """At once if the `proposal` seems lost or found; else at the interval, or sooner if `crowded` or in doubt."""
    last, seen = proposal.last, proposal.observation
    broken = seen.continuity < judging.CUT_CONTINUITY
    if last.state == "lost":
        return broken or not proposal.objection or last.missed <= 2 or last.missed % settings.interval == 0
    if proposal.objection or (broken and seen.flow_match < _BROKEN_FLOW):
        return True
    if crowded and last.confidence < LOW_CONFIDENCE and last.unchecked + 1 >= settings.shortest // 2:
        return True
    cause = crowded or area_jumped(seen) or last.confidence < CONFIDENT or proposal.change > FAST_CHANGE
    return last.unchecked + 1 >= min(settings.interval, settings.shortest if cause else settings.interval)


def needs_search(proposal: Proposal) -> bool:
    """Whether the `proposal` says nothing of where the object is."""
    return proposal.last.state == "lost" or proposal.objection == judging.CUT


def expected_box(proposal: Proposal, among_alike: bool = False) -> Box:
    """Where the last outline should be now, and where the `proposal` has found it."""
    last = proposal.last
    pose = proposal.moment.predicted or last.pose
    box = Outline(last.window, last.whole).moved(pose.x - last.pose.x, pose.y - last.pose.y).box
    if needs_search(proposal) or proposal.seen.is_empty:
        return box
    # An outline that is in doubt may hold only a part of the object. But more room lets in any look-alikes.
    doubt = 0 if among_alike else max(1 - min(last.confidence, proposal.observation.likeness) / CONFIDENT, 0)
    return enclosing_box((box, proposal.seen.box), pad=_DOUBT_MARGIN * doubt * last.size.reach)


def look_for(network: NetworkTerm, proposal: Proposal, shared: Crop | None = None) -> Look:
    """Round the proposal, or in a crop that is `shared` with other objects. If the object is lost, further afield."""
    frame, last = proposal.moment.frame, proposal.last
    if not needs_search(proposal):
        look = network.look(shared or network.crop(frame, expected_box(proposal)))
        if look.found and look.is_cut_off(frame.shape):
            return network.look(network.encode(frame, crop_box(look.crop.box, _WIDER, frame.shape)))
        return look
    last = replace(last, cut=last.cut or proposal.objection == judging.CUT)
    if not last.cut and last.missed <= network.settings.interval:
        near = network.look(network.encode(frame, crop_box(expected_box(proposal), _SEARCH_MARGIN, frame.shape)))
        if near.found:
            return near
    area = within_reach(last, proposal.moment.predicted or last.pose, last.size.reach / 2)
    wide = network.look(network.encode(frame, crop_box(area or (0, 0, frame.shape[1], frame.shape[0]), 0, frame.shape)))
    candidates = [wide.outline] if wide.presence > _SEARCH_PRESENCE else []
    if last.missed and proposal.observation.likeness > judging.SAME_COLOURS:  # Colours can find what is too small.
        candidates.append(proposal.seen)
    closer = (network.look(network.crop(frame, each.box)) for each in candidates if not each.is_empty)
    return next((look for look in closer if look.found), replace(wide, presence=-np.inf))


def shared_crops(boxes: dict[int, Box], settings: NetworkSettings) -> list[tuple[list[int], Box]]:
    """Groups of objects that one encoding can serve, each with the box that holds them."""
    groups: list[tuple[list[int], Box]] = []
    for label, box in sorted(boxes.items(), key=lambda item: -item[1][2] * item[1][3]):
        for n, (labels, together) in enumerate(groups):
            joined = enclosing_box((together, box))
            if max(joined[2:]) <= settings.sharing * min(max(boxes[each][2:]) for each in (*labels, label)):
                groups[n] = [*labels, label], joined
                break
        else:
            groups.append(([label], box))
    return groups
