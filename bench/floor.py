"""The floor: the real kube-scheduler alone, with no API server, no admission and no placeproof.

Usage: floor.py FILE. The file holds the scheduler's path, the nodes and the pods.
It prints the size of each pod's eligible set, none of which may be empty.
"""

import json
import selectors
import socket
import subprocess
import sys
import tempfile
from pathlib import Path

_OK = b"HTTP/1.1 200 OK\r\nContent-Type: application/json\r\n"


class Floor:
    def __init__(self, nodes, pods):
        self.sizes = {}
        self._nodes = nodes
        self._pods = {pod["metadata"]["name"]: pod for pod in pods}
        self._pod_watch = None

    def answer(self, connection, line, body):
        method, target, _ = line.split()
        path, _, query = target.partition("?")
        if "watch=true" in query:
            connection.sendall(_OK + b"Transfer-Encoding: chunked\r\n\r\n")
            if path.endswith("/pods"):
                self._pod_watch = connection
            return
        reply = {}
        if path == "/filter":
            reply = self._filter(json.loads(body))
        elif method == "GET":
            lists = {"nodes": self._nodes, "pods": list(self._pods.values())}
            reply = {"metadata": {"resourceVersion": "1"}, "items": lists.get(path.rpartition("/")[2], [])}
        text = json.dumps(reply).encode()
        connection.sendall(_OK + b"Content-Length: %d\r\n\r\n%s" % (len(text), text))

    def _filter(self, call):
        name = call["Pod"]["metadata"]["name"]
        self.sizes[name] = len(call["NodeNames"])
        event = json.dumps({"type": "DELETED", "object": self._pods[name]}).encode()
        self._pod_watch.sendall(b"%x\r\n%s\r\n" % (len(event), event))
        return {"NodeNames": []}


def take_requests(received):
    """Yield the first line and the body of each whole request, and remove it from the buffer."""
    while b"\r\n\r\n" in received:
        head = bytes(received[: received.index(b"\r\n\r\n")])
        length = head.lower().partition(b"content-length:")[2].partition(b"\r\n")[0]
        end = len(head) + 4 + int(length or 0)
        if len(received) < end:
            return
        yield head.partition(b"\r\n")[0].decode(), bytes(received[len(head) + 4 : end])
        del received[:end]


def serve(listener, floor, count):
    events = selectors.DefaultSelector()
    events.register(listener, selectors.EVENT_READ)
    while len(floor.sizes) < count:
        ready = events.select(timeout=60)
        if not ready:
            sys.exit("the scheduler fell silent")
        for key, _ in ready:
            if key.fileobj is listener:
                connection, _ = listener.accept()
                connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, True)
                events.register(connection, selectors.EVENT_READ, bytearray())
                continue
            data = key.fileobj.recv(2**20)
            if not data:
                events.unregister(key.fileobj).fileobj.close()
            key.data.extend(data)
            for line, body in take_requests(key.data):
                floor.answer(key.fileobj, line, body)


def start_scheduler(program, folder, address):
    context = {"name": "floor", "context": {"cluster": "floor"}}
    cluster = {"name": "floor", "cluster": {"server": address}}
    kubeconfig = {"clusters": [cluster], "contexts": [context], "current-context": "floor"}
    connection = {"kubeconfig": "kubeconfig", "contentType": "application/json", "qps": 10**5, "burst": 10**5}
    config = {
        "apiVersion": "kubescheduler.config.k8s.io/v1",
        "kind": "KubeSchedulerConfiguration",
        "clientConnection": connection,
        "leaderElection": {"leaderElect": False},
        "percentageOfNodesToScore": 100,
        "profiles": [{"schedulerName": "floor", "plugins": {"postFilter": {"disabled": [{"name": "*"}]}}}],
        "extenders": [{"urlPrefix": address, "filterVerb": "filter", "nodeCacheCapable": True}],
    }
    (folder / "kubeconfig").write_text(json.dumps(kubeconfig))
    (folder / "config").write_text(json.dumps(config))
    command = [program, "--config=config", "--secure-port=0"]
    return subprocess.Popen(command, cwd=folder, env={"GOGC": "200"}, stderr=subprocess.DEVNULL)


def main():
    given = json.loads(Path(sys.argv[1]).read_text())
    pods = given["pods"]
    for pod in pods:
        pod["metadata"]["uid"] = pod["metadata"]["name"]
        pod["spec"]["schedulerName"] = "floor"
    floor = Floor(given["nodes"], pods)
    with socket.create_server(("127.0.0.1", 0)) as listener, tempfile.TemporaryDirectory() as folder:
        address = f"http://127.0.0.1:{listener.getsockname()[1]}"
        scheduler = start_scheduler(given["scheduler"], Path(folder), address)
        try:
            serve(listener, floor, len(pods))
        finally:
            scheduler.kill()
            scheduler.wait()
    print([floor.sizes[pod["metadata"]["name"]] for pod in pods])


if __name__ == "__main__":
    main()
