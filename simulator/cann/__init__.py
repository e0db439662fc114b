"""Stand-ins for CANN's libraries, so that MindSpore's Ascend target runs on the simulated chip."""
