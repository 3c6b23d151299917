"""`Database`, where `study` imports it from."""

from phitrack.io.database import Database

__all__ = ["Database"]
