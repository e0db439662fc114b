"""Finds the files that make up a model, on the disk or on a hub, and reads its configs."""
