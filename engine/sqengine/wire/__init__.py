"""The shapes of requests and replies. Clients import these, so nothing here imports numpy."""
