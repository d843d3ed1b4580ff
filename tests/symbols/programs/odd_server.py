"""odd_server.py [FILE]: a debuginfod server that answers everything with FILE, or else never.

It notes each request in ./requests, and makes ./listening when it is ready.
"""

import http.server
import sys
import threading
from pathlib import Path


class Handler(http.server.BaseHTTPRequestHandler):
    def do_GET(self):
        with open("requests", "a", encoding="utf-8") as requests:
            print(self.path, file=requests)
        if len(sys.argv) == 1:
            threading.Event().wait()
        self.send_response(200)
        self.end_headers()
        self.wfile.write(Path(sys.argv[1]).read_bytes())

    def log_message(self, *_):
        pass


server = http.server.ThreadingHTTPServer(("127.0.0.1", 8002), Handler)
Path("listening").touch()
server.serve_forever()
