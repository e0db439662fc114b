"""The layers that `amp` knows, and how it takes them over."""
