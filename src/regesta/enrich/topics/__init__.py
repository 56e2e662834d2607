"""The enricher `[enrich.topics]`: topics found in the collection's own titles and descriptions.

Start with `enricher`. `fitting` finds the topics with scikit-learn, and `model` applies them.
"""
