"""Decides what becomes of each tensor and each file, before anything is written."""
