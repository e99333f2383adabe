"""The Streamlit pages. A user's texts and results are stored only in their browser's workspace."""
