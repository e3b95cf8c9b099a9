"""The operator's side of a fleet: keys, releases and the server."""
