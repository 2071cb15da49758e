"""Charts for the HTML report and the app.

Each chart function returns a self-contained SVG string that works inline or as an image, or `None` if there
is nothing to draw.
"""
