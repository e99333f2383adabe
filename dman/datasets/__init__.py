"""The public benchmark datasets: their registry, downloads, readers and splits."""
