"""Image files: finding, downloading, copying and rendering the images that documents link to.

Start with `links`, which finds a document's images and applies their `rights`. An original comes
from `folders` or by `download`. `pyramid` turns it into one of the `copies` that are served, within
a subprocess (`isolation`). `regesta.pipeline.images` does all this in a run.
"""
