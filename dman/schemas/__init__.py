"""Plain types that the packages share. Nothing here imports torch."""
