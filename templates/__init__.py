"""Jinja2 templates of everything that edgesvm generates."""
