"""Keeps the processes that tests start on loopback, as pytest-socket keeps the tests themselves."""

import sys

LOOPBACK = ("127.0.0.1", "::1", "localhost")


def refuse_other_hosts(event, arguments):
    if event == "socket.connect" and isinstance(arguments[1], tuple):
        host = arguments[1][0]
    elif event == "socket.getaddrinfo":
        host = arguments[0]
    else:
        return
    if host not in LOOPBACK:
        raise RuntimeError(f"a test's process tried to reach {host}")


sys.addaudithook(refuse_other_hosts)
