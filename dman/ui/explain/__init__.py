"""The Explain page: `page.py` lays it out, and each view is a file."""
