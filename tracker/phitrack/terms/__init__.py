"""Data terms: each gives the solver a force, and perhaps an edge weight, for every pixel of the window."""

from phitrack.terms.base import Evidence, Term, View, combined
from phitrack.terms.registry import terms_for

__all__ = ["Evidence", "Term", "View", "combined", "terms_for"]
