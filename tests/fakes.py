"""Peers that misbehave, published in a test's own home as if they were its server."""

import os
import threading

import msgpack
import zmq
from daps.discovery import Address, ServerFiles
from daps.server.protocol import Gate


class SilentServer:
    """Logs clients in, and answers nothing else. An impostor does not know the published secret."""

    def __init__(self, home, impostor=False):
        self.methods = []
        self.asked, self.hung_up, self._stop = (threading.Event() for _ in range(3))
        self._files, self._gate = ServerFiles(home), Gate()
        self._socket = zmq.Context.instance().socket(zmq.ROUTER)
        self._monitor = self._socket.get_monitor_socket(zmq.EVENT_DISCONNECTED)
        port = self._socket.bind_to_random_port("tcp://127.0.0.1")
        self.address = Address(port, "other" if impostor else self._gate.secret, os.getpid())
        # An impostor is what a dead server leaves behind, so it does not hold the lock.
        self._lock = self._files.lock("unrelated" if impostor else "running")
        self._thread = threading.Thread(target=self._serve)

    def _serve(self):
        while not self._stop.is_set():
            if self._monitor.poll(0):
                self.hung_up.set()
            if self._socket.poll(20):
                peer, message = self._socket.recv_multipart()
                request = msgpack.unpackb(message)
                self.methods.append(request["method"])
                if request["method"] in ("hello", "login"):
                    result = getattr(self._gate, request["method"])(request["params"])
                    self._socket.send_multipart([peer, msgpack.packb({"result": result})])
                else:
                    self.asked.set()

    def __enter__(self):
        self._lock.acquire()
        self._files.publish(self.address)
        self._thread.start()
        return self

    def __exit__(self, *exception):
        self._stop.set()
        self._thread.join()
        self._monitor.close(0)
        self._socket.close(0)
        self._lock.release()
