"""Answers as an Expo DB does, from data/objects.json, so that the example runs without one."""

import json
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path
from urllib.parse import parse_qsl, urlsplit

OBJECTS = Path(__file__).parent / "data/objects.json"
LONGEST_PAGE = 2


class ExpoDb(BaseHTTPRequestHandler):
    def do_GET(self):
        query = dict(parse_qsl(urlsplit(self.path).query))
        objects = json.loads(OBJECTS.read_text("utf-8"))
        found = [each for each in objects if each["geaendert"] >= query.get("since", "")]
        page = found[int(query.get("fst", 0)) :][:LONGEST_PAGE]
        self.send_response(200)
        self.send_header("Content-Type", "application/json")
        self.end_headers()
        self.wfile.write(json.dumps({"head": {"numFound": len(found)}, "records": page}).encode())


with HTTPServer(("127.0.0.1", 0), ExpoDb) as server, suppress(KeyboardInterrupt):
    print(f"export EXPODB_URL=http://127.0.0.1:{server.server_port}/select", flush=True)
    server.serve_forever()
