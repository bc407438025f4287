"""Serves one of chDB's Python builds to python.go, for tests on older versions of ClickHouse.

Arguments: the package's folder, chDB's connection string, and a socket to listen on. Each
connection is a session. Every message is its length in four bytes, and then its bytes.
"""

import ctypes
import importlib
import signal
import socket
import struct
import sys
import threading
from io import BufferedRWPair
from typing import Protocol

PR_SET_PDEATHSIG = 1


class Result(Protocol):
    def has_error(self) -> bool: ...
    def error_message(self) -> str: ...
    def bytes(self) -> bytes: ...


class Session(Protocol):
    def query(self, sql: bytes, output_format: bytes) -> Result: ...
    def close(self) -> None: ...


def receive(stream: BufferedRWPair) -> bytes:
    head = stream.read(4)
    if not head:
        raise EOFError
    return stream.read(struct.unpack(">I", head)[0])


def answer(stream: BufferedRWPair, output: bytes, error: str) -> None:
    for message in output, error.encode():
        stream.write(struct.pack(">I", len(message)) + message)
    stream.flush()


def run(session: Session, sql: bytes, output_format: bytes) -> tuple[bytes, str]:
    try:
        result = session.query(sql, output_format)
        return (b"", result.error_message()) if result.has_error() else (result.bytes(), "")
    except UnicodeDecodeError as error:  # the server's message quotes binary data
        return b"", error.object.decode(errors="replace")
    except RuntimeError as error:
        return b"", str(error)


def serve(client: socket.socket) -> None:
    chdb = importlib.import_module("_chdb")
    with client, client.makefile("rwb") as stream:
        try:
            session: Session = chdb.connect(sys.argv[2])
        except RuntimeError as error:
            answer(stream, b"", str(error))
            return
        answer(stream, b"", "")
        try:
            while True:
                answer(stream, *run(session, receive(stream), receive(stream)))
        except EOFError:
            session.close()


def main() -> None:
    ctypes.CDLL(None).prctl(PR_SET_PDEATHSIG, signal.SIGKILL)
    sys.path.insert(0, sys.argv[1] + "/chdb")
    threading.stack_size(16 << 20)
    listener = socket.socket(socket.AF_UNIX)
    listener.bind(sys.argv[3])
    listener.listen(64)
    print(flush=True)
    while True:
        threading.Thread(target=serve, args=(listener.accept()[0],)).start()


if __name__ == "__main__":
    main()
