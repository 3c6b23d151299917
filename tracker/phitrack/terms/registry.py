"""The data terms that settings can switch on."""

from phitrack.settings import Settings
from phitrack.terms.base import Term
from phitrack.terms.chan_vese import ChanVese
from phitrack.terms.change import Change
from phitrack.terms.edges import Edges
from phitrack.terms.local import LocalDensities
from phitrack.terms.pool import BloodPool
from phitrack.terms.region import Gaussians, Histograms
from phitrack.terms.texture import Texture
from phitrack.terms.wall import WallProfile


def terms_for(settings: Settings) -> list[Term]:
    """New terms, which have learnt nothing. A term whose weight is 0 is left out, and costs nothing."""
    terms: list[Term] = []
    if settings.edges.weight:
        terms.append(Edges(settings.edges))
    if settings.region.weight:
        terms.append({"histogram": Histograms, "gaussian": Gaussians}[settings.region.density](settings.region))
    if settings.region.local:
        terms.append(LocalDensities(settings.region.local))
    if settings.region.motion:
        terms.append(Change(settings.region.motion))
    if settings.heart.pool:
        terms.append(BloodPool(settings.heart))
    if settings.heart.wall:
        terms.append(WallProfile(settings.heart))
    if settings.chan_vese.weight:
        terms.append(ChanVese(settings.chan_vese, settings.region))
    if settings.texture.weight:
        terms.append(Texture(settings.texture, settings.region))
    return terms
