"""`dman bench`: every metric is measured beside its baseline, in the same run."""
