"""Objects compete for the pixels that they can see."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace

import numpy as np

from phitrack.geometry import Outline, redistance
from phitrack.settings import Settings
from phitrack.tracking.judging import COVERED
from phitrack.tracking.proposal import Proposal
from phitrack.tracking.result import Result

_BID_REACH = 4.0
"""A bid falls by a factor of e over this many model pixels."""
_ALIKE = 0.85
"""A likeness of two objects' colours."""
_CERTAIN = 1e4


def neighbours(proposals: Mapping[int, Proposal], label: int) -> list[int]:
    """The other objects that reach into this one's window."""
    window = proposals[label].view.window
    return [other for other, each in proposals.items() if other != label and window.meets(each.seen.box)]


def has_look_alike(proposals: Mapping[int, Proposal], label: int) -> bool:
    """Whether the object with this `label` has a neighbour of its own colours among the `proposals`."""
    own, others = proposals[label].energy.appearance, (proposals[other] for other in neighbours(proposals, label))
    return any(own.likeness(other.energy.appearance.colours) > _ALIKE for other in others)


def compete(proposals: Mapping[int, Proposal], certain: Iterable[Outline], settings: Settings) -> dict[int, Proposal]:
    """Each pixel goes to the highest bid, unless it lies in an outline that is already `certain`."""
    fixed = [Outline(each.window, each.phi * _CERTAIN) for each in certain]
    near = {label: neighbours(proposals, label) for label in proposals}
    alike = {label: has_look_alike(proposals, label) for label in near}
    bidders = {other for others in near.values() for other in others} | {
        label for label in near if near[label] or fixed
    }
    bids = {label: _bid(proposals[label], alike[label]) for label in bidders}
    shared = {}
    for label, proposal in proposals.items():
        rivals = [bids[other] for other in near[label]] + [
            each for each in fixed if proposal.view.window.meets(each.box)
        ]
        shared[label] = _against(proposal, bids[label], rivals, alike[label], settings) if rivals else proposal
    return shared


def _bid(proposal: Proposal, alike: bool) -> Outline:
    """Positive where the object claims a pixel. Look-alikes tie on colour and to the network, so their past decides."""
    view, odds = proposal.view, proposal.minimum.odds
    if proposal.look and proposal.looked and not alike:
        weight = np.exp(np.float32(proposal.look.quality))
    else:
        unit = proposal.energy.prior.pose.scale / view.window.step
        weight = np.exp((redistance(view.presence - 0.5) / (_BID_REACH * unit)).clip(-20, 1))
    return Outline(view.window, np.sign(odds) * np.sqrt(np.abs(odds)) * weight)


def _against(proposal: Proposal, own: Outline, rivals: list[Outline], alike: bool, settings: Settings) -> Proposal:
    """Where the object has lost, it is solved again, as hidden."""
    view, best = proposal.view, np.zeros_like(proposal.view.phi)
    for rival in rivals:
        np.maximum(best, rival.window.resample(rival.phi, view.window, outside=-1), out=best)
    if not best.any():
        return proposal
    covered, inside = best > np.maximum(own.phi, 0), view.phi > 0
    # A pixel that it has won is in doubt only against a look-alike.
    overlap = np.count_nonzero(inside & (best > 0 if alike else covered)) / (np.count_nonzero(inside) or 1)
    touched = (covered & (inside | (view.presence > 0.5))).any()
    minimum = proposal.energy.minimum(settings, covered) if touched else proposal.minimum
    return replace(proposal, minimum=minimum, covered=covered, overlap=overlap)


def separated(results: Mapping[int, Result], taken: Sequence[Outline] = ()) -> dict[int, Result]:
    """The `results`, redrawn where fusion has left two in one place, or one in an outline that is `taken`.

    A pixel goes to the outline in which it lies deeper, and a keyframe keeps all of its own.
    """
    claims: list[tuple[int | None, Outline, float]] = [(None, each, _CERTAIN) for each in taken]
    claims += [(label, each.visible, 1 if each.status == "tracked" else _CERTAIN) for label, each in results.items()]
    apart = dict(results)
    for label, result in results.items():
        own = result.visible
        if result.status != "tracked":
            continue
        phi = own.phi
        for other, outline, strength in claims:
            if other != label and not outline.is_empty and own.window.meets(outline.box):
                rival = outline.level_on(own.window)
                phi = np.where((rival > 0) & (strength * rival >= own.phi), np.minimum(phi, -rival), phi)
        if ((phi > 0) != (own.phi > 0)).any():
            visible = Outline(own.window, redistance(phi))
            if visible.is_empty:
                apart[label] = Result.empty(result.frame_shape, "lost", COVERED)
                continue
            shown = visible if result.outline is own else result.outline
            apart[label] = replace(result, outline=shown, visible=visible, hidden=1 - visible.area / result.whole.area)
    return apart
