"""The image step: the last of a run, which makes the linked images ready to be shown.

`update` does the work, `report` says what it did, and `status` gives the state of all images.
"""
