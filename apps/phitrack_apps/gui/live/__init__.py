"""The window of `phitrack live`."""
