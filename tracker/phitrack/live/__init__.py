"""Tracking on a camera or a stream as its pictures arrive: feed -> capture -> session -> whoever iterates it."""

from phitrack.live.cameras import list_cameras
from phitrack.live.feeds import Feed, open_feed
from phitrack.live.session import LiveSession
from phitrack.live.update import Update

__all__ = ["Feed", "LiveSession", "Update", "list_cameras", "open_feed"]
