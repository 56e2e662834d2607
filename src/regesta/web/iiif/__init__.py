"""IIIF: the Image API in versions 2 and 3, and a Presentation 3 manifest for each object.

Start with `routes`.
"""
