"""The page, on Gradio. It is a thin layer over the Python calls."""
