"""libvips, with only those loaders enabled that are safe on an untrusted file."""

import logging

import pyvips

FORMATS = "JPEG, PNG, TIFF, WebP or GIF"

pyvips.operation_block_set("VipsForeignLoad", True)
for _reader in ("Jpeg", "Png", "Tiff", "Webp", "Nsgif"):
    pyvips.operation_block_set(f"VipsForeignLoad{_reader}", False)
pyvips.cache_set_max(0)  # it would keep files open, and their pixels
logging.getLogger("pyvips").setLevel(logging.ERROR)  # scanners write odd tags into every file

Image, Source, Error = pyvips.Image, pyvips.Source, pyvips.Error
