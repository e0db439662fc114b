"""bfloat16 as a working type on a 310P: the switch, and the table of operators."""
