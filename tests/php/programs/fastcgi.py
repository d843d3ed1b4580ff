"""fastcgi.py SOCKET SCRIPT QUERY EXPECTED [REQUESTS] asks a FastCGI server for a page, that many
times or for ever. "{}" in QUERY or SCRIPT is the request's number."""

import itertools
import socket
import struct
import sys

BEGIN, PARAMETERS, INPUT = 1, 4, 5


def record(kind: int, body: bytes = b"") -> bytes:
    return struct.pack(">BBHHxx", 1, kind, 1, len(body)) + body


def ask(path: str, script: str, query: str) -> bytes:
    parameters = {"SCRIPT_FILENAME": script, "SCRIPT_NAME": "/page.php", "QUERY_STRING": query,
                  "REQUEST_METHOD": "GET", "REQUEST_URI": f"/page.php?{query}",
                  "HTTP_HOST": "localhost", "REMOTE_ADDR": "127.0.0.1", "REDIRECT_STATUS": "200"}
    pairs = b"".join(struct.pack(">II", 1 << 31 | len(key), 1 << 31 | len(value))
                     + key.encode() + value.encode() for key, value in parameters.items())
    with socket.socket(socket.AF_UNIX) as server:
        server.connect(path)
        server.sendall(record(BEGIN, struct.pack(">H6x", 1)) + record(PARAMETERS, pairs)
                       + record(PARAMETERS) + record(INPUT))
        answer, page = server.makefile("rb"), b""
        while header := answer.read(8):
            length, padding = struct.unpack(">4xHBx", header)
            page += answer.read(length + padding)[:length]
        return page


def main(path: str, script: str, query: str, expected: str, requests: str = "") -> None:
    for number in range(int(requests)) if requests else itertools.count():
        page = ask(path, script.format(number), query.format(number))
        if expected.encode() not in page:
            sys.exit(f"not the page: {page[:2000]}")


main(*sys.argv[1:])
