#!/bin/sh
# From records to a portal. It writes into this folder, so run it in a copy, as `make demo` does.
set -eu

step() { printf '\n== %s\n' "$1" >&2; }
show() { printf '$ %s\n' "$*" >&2; "$@"; }

step "Convert three sources: MARCXML, MARC from OAI-PMH, and Dublin Core"
show regesta convert data/catalogue.xml -m mappings/catalogue.toml -o catalogue.jsonl
show regesta convert data/ebooks.xml -o ebooks.jsonl
show regesta convert data/photos.xml -o photos.jsonl

step "Run them as a project, with a table of posters as a fourth source"
show python posters/draw.py
show regesta run

step "Run again: nothing has changed, so nothing is written"
show regesta run

step "Search"
show regesta search river

step "Show the portal"
if [ -t 0 ] && [ -t 1 ]; then
    trap 'exit 0' INT
    show regesta serve --port 0
else
    python glance.py
fi
