"""DMAN (Chen et al., EMNLP 2024). Start at `model.py`, with the paper open."""
