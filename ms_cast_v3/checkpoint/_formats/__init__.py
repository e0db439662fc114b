"""The file formats: where each keeps a tensor's bytes, and how a new file is laid out."""
