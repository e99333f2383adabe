"""Metrics, slices, error analysis and aspect summaries of predictions. No model is needed."""
