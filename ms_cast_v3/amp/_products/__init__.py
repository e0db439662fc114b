"""A linear layer's product and its gradients, in each execution mode."""
