"""relay.py STEP whole|half|SCRIPT URL... -- PUSH...

Runs the command with a relay for each shard as its --db, and kills it at its insert number STEP, of
which the shard gets the whole or a half. Exits with 3 where the command made fewer inserts.
With a script, that runs before the insert, and the command goes on to its own exit status.
"""

import itertools
import socket
import subprocess
import sys
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import urlsplit

step, part, *rest = sys.argv[1:]
urls, command = rest[:rest.index("--")], rest[rest.index("--") + 1:]
has_script = part not in ("whole", "half")
inserts = itertools.count(1)
killed = threading.Event()


class Relay(BaseHTTPRequestHandler):
    def do_POST(self):
        body = self.rfile.read(int(self.headers["Content-Length"]))
        is_insert = "INSERT" in self.path or b"INSERT INTO" in body
        is_fatal = is_insert and next(inserts) == int(step)
        if is_fatal and has_script:
            subprocess.run(["bash", "-ec", part], check=True)
            is_fatal = False
        head = (f"POST {self.path} HTTP/1.0\r\nContent-Type: {self.headers['Content-Type']}\r\n"
                f"Content-Length: {len(body)}\r\n\r\n")
        with socket.create_connection(self.server.shard) as shard:
            if is_fatal and part == "half":
                shard.sendall(head.encode() + body[:len(body) // 2])
                shard.shutdown(socket.SHUT_WR)
            else:
                shard.sendall(head.encode() + body)
            answer = shard.makefile("rb").read()
        if is_fatal:
            killed.set()
            pusher.kill()
        else:
            self.wfile.write(answer)

    def log_message(self, *_):
        pass


for url in map(urlsplit, urls):
    relay = ThreadingHTTPServer(("127.0.0.1", 0), Relay)
    relay.shard = url.hostname, url.port
    threading.Thread(target=relay.serve_forever, daemon=True).start()
    command += ["--db", url._replace(netloc=f"127.0.0.1:{relay.server_port}").geturl()]
pusher = subprocess.Popen(command)
status = pusher.wait()
sys.exit(status if has_script else 0 if killed.is_set() else status or 3)
