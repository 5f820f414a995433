"""The pages' pictures, drawn by matplotlib as SVG and carried inside the page."""
