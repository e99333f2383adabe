"""Runs a loaded model: batching, aspect extraction and post-processing."""
