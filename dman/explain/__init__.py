"""Runs a trained model on reviews, and tests what it says."""
