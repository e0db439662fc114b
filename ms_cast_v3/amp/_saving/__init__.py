"""Keeps what a backward pass needs in fewer bytes. Each copy is private, so none goes stale."""
