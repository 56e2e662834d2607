site_name: regesta
site_description: One search index for the records of libraries, archives and museums
site_dir: build/site
use_directory_urls: false  # so that the built pages also open from the disk
hooks: [tools/mkdocs_hooks.py]

# The pages lie side by side in docs/, where messages and tests name them. Only this groups them.
nav:
  - Getting started:
      - Overview: index.md
      - Tutorial: tutorial.md
      - Glossary: glossary.md
  - Guides:
      - Harvest records:
          - Projects and files: projects.md
          - OAI-PMH and REST: sources.md
          - SQL databases: sql.md
      - Map them:
          - Inspecting: inspecting.md
          - Mappings: mapping.md
          - The workbench: workbench.md
      - Index and search:
          - Outputs, sinks and schemas: outputs.md
          - Search: search.md
      - Publish a collection:
          - The portal: portal.md
          - Images and IIIF: images.md
          - Accounts and curators: accounts.md
          - Stories: stories.md
      - Enrich it:
          - Enrichment: enrichment.md
          - Colours: colours.md
          - Image search: image-search.md
          - Topics: topics.md
          - Entities: entities.md
          - Translation: translation.md
      - Come from another tool:
          - d:swarm: dswarm.md
          - DataImportHandler: dih.md
  - Reference:
      - Input formats: formats.md
      - MARC: marc.md
      - Tables and JSON: tables.md
      - Functions: functions.md
      - Presets: presets.md
      - Museum objects: museum.md
      - Serving and GraphQL: graphql.md
      - Python API: python.md
  - Operations:
      - The nightly job: operations.md
      - Deploying: deploy.md
      - Cluster: cluster.md
      - Sizing: sizing.md
      - Performance: performance.md
  - Development:
      - Plugins: plugins.md
      - Architecture: architecture.md
      - Tests and tools: development.md

# `make docs` builds with --strict, which turns each of these warnings into a failure.
validation:
  omitted_files: warn
  absolute_links: warn
  unrecognized_links: warn
  anchors: warn

theme:
  name: material
  font: false  # else each page would load fonts from Google
  features:
    - content.code.copy
    - navigation.footer
    - navigation.sections
    - navigation.tabs
    - search.highlight
  palette:
    - media: "(prefers-color-scheme: light)"
      scheme: default
    - media: "(prefers-color-scheme: dark)"
      scheme: slate

extra_css: [site.css]

plugins: [search]

# Only what a forge renders too, so that the pages read as well there.
markdown_extensions:
  - pymdownx.highlight
  - pymdownx.superfences
  - tables
  - toc:
      permalink: true
