from live.helpers import server  # noqa: F401
