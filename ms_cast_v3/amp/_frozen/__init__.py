"""Weights that are loaded once and held in one or two bytes each."""
