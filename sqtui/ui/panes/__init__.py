"""The four panes, a module each."""
