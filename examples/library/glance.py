"""Start the portal, fetch its front page and stop it again: for where nobody is watching."""

import re
import subprocess
import sys

import httpx

command = [sys.executable, "-m", "regesta", "serve", "--port", "0"]
with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as server:
    try:
        greeting = server.stderr.readline()
        address = re.search(r"http://\S+", greeting) or sys.exit(greeting)
        page = httpx.get(address[0], timeout=60, trust_env=False).raise_for_status().text
    finally:
        server.terminate()

heading, pictures = re.findall("<h1>(.*)</h1>", page)[0], page.count('src="/iiif/')
print(f'The front page says "{heading}", and shows {pictures} pictures.')
sys.exit(0 if pictures else "The posters are missing.")
