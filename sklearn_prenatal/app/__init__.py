"""The risk explorer: one pregnancy's first-trimester screen, in a browser."""

lazy from ._server import create_app, serve

__all__ = ["create_app", "serve"]
