"""The page: for the installer under a token, and for the owner behind a login."""
