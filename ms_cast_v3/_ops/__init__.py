"""The operators as users call them, with their gradients."""
