"""The workbench's server and pages. It is an application of its own, which the portal never mounts.

`server` starts it, `app` passes requests to `regesta.editor`, and static/main.js starts the pages.
"""
