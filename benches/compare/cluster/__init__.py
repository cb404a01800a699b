"""The cases that need a server."""
