"""What both windows are built from."""
