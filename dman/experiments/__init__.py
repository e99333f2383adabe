"""Experiment configs and results files. Nothing here imports torch."""
