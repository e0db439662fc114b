"""The table, the formats and the CPU kernels. Nothing here imports MindSpore."""
