"""`Region`, under the name that the manual gives it."""

from phitrack.io.regions import Region

__all__ = ["Region"]
