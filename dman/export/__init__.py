"""Saving and opening explanations, analyses and model cards. Nothing here imports torch."""
