"""The source `oai = URL`: an OAI-PMH harvester.

Start at `source`. `paging` follows resumption tokens, and `repository` makes the requests.
"""
