"""Figures on the public datasets: of a checkpoint, and of the papers' experiments."""
