"""The web server: thin views over search, accounts and stories.

Start with `server.serve` and `app.create_app`. Each sub-package or module with routes serves one
part: `portal` the pages for visitors, `graphql` the API and `iiif` the images. `workbench` and
`dataimport` are applications of their own.
"""
