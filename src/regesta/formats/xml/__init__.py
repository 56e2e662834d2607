"""XML: records are cut as bytes, and each is then parsed alone and strictly."""
