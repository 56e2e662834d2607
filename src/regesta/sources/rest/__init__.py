"""The source `rest = URL`: a harvester for paged REST APIs in JSON or XML.

Start at `source`. `paging` leads from page to page, and `page` reads each one.
"""
