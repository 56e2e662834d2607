# The quick part of `make lint`, with the tools that `make test` installs.
# Switch it on with: .venv/bin/pre-commit install
repos:
  - repo: local
    hooks:
      - id: ruff-check
        name: ruff check
        entry: .venv/bin/ruff check --fix
        language: system
        types: [python]
      - id: ruff-format
        name: ruff format
        entry: .venv/bin/ruff format
        language: system
        types: [python]
      - id: lint-imports
        name: imports run one way
        entry: .venv/bin/lint-imports --no-cache
        language: system
        files: ^src/.*\.py$
        pass_filenames: false
