"""How an operator of the table is bound to MindSpore, on either target."""
