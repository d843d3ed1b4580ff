"""load.py PORT [REQUESTS] asks a server on loopback for /cart, that many times or for ever."""

import http.client
import itertools
import sys

for _ in range(int(sys.argv[2])) if len(sys.argv) > 2 else itertools.count():
    connection = http.client.HTTPConnection("127.0.0.1", int(sys.argv[1]))
    connection.request("GET", "/cart")
    page = connection.getresponse().read()
    if b"75.00" not in page:
        sys.exit(f"not the cart: {page[:2000]}")
    connection.close()
