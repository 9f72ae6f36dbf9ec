"""A cluster of real Ray nodes, in a subprocess from which directories can be hidden."""

import json
import shlex
import subprocess
import sys


class MultiNodeCluster:
    """It starts with only a head node, which has no cores."""

    def __init__(self, *hidden_directories):
        mounts = "".join(
            f"mount -t tmpfs none {shlex.quote(str(directory))} && "
            for directory in hidden_directories
        )
        unshare_command = ["unshare", "--mount", "sh", "-c", mounts + 'exec "$@"', "sh"]
        self.process = subprocess.Popen(
            [*unshare_command, sys.executable, "-m", __name__],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            text=True,
        )
        self.address = self._read_response()

    def add_node(self, **resources):
        self._send_request(resources)

    def remove_oldest_node(self):
        self._send_request(None)

    def _send_request(self, request):
        print(json.dumps(request), file=self.process.stdin, flush=True)
        self._read_response()

    def _read_response(self):
        return next(line for line in self.process.stdout if line.startswith("ready ")).split()[1]


def serve_requests():
    from ray.cluster_utils import Cluster

    options = {"object_store_memory": 200 * 2**20, "include_log_monitor": False}
    cluster, worker_nodes = Cluster(), []
    cluster.add_node(num_cpus=0, include_dashboard=False, no_monitor=True, **options)
    print("ready", cluster.address, flush=True)
    for line in sys.stdin:
        if resources := json.loads(line):
            worker_nodes.append(cluster.add_node(**resources, **options))
        else:
            cluster.remove_node(worker_nodes.pop(0), allow_graceful=False)
        print("ready", cluster.address, flush=True)


if __name__ == "__main__":
    serve_requests()
