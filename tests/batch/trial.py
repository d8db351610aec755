"""A run on two Ray nodes, from and to an S3 server, with a worker killed on the way. It prints what it saw as JSON.

It must be started in a network namespace of its own, with nothing but loopback: Ray listens on every interface.
"""

import json
import os
import socket
import subprocess
import sys
import time
from pathlib import Path

import boto3
import psutil
from moto.server import ThreadedMotoServer

import holdover
from programs import rows, wait_for

RUN = """
import holdover.batch.plan as plan, holdover.__main__ as cli
plan.MIN_BATCH_BYTES = plan.MAX_BATCH_BYTES = 1 << 19
cli.main()
"""


def busy_workers():
    return [p for p in psutil.process_iter(["cmdline"]) if "".join(p.info["cmdline"] or ()).startswith("ray::_call")]


def main():
    assert [name for _, name in socket.if_nameindex() if psutil.net_if_stats()[name].isup] == ["lo"]
    ThreadedMotoServer("127.0.0.1", 9000, verbose=False).start()
    os.environ.update(
        AWS_ENDPOINT_URL="http://127.0.0.1:9000",
        AWS_ACCESS_KEY_ID="made-up",
        AWS_SECRET_ACCESS_KEY="made-up",
        RAY_USAGE_STATS_ENABLED="0",
        RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER="0",
    )
    from ray.cluster_utils import Cluster

    local = holdover.demo("demo")
    bucket = boto3.resource("s3").create_bucket(Bucket="fleet")
    for path in Path("demo/logs").iterdir():
        bucket.put_object(Key=f"logs/{path.name}", Body=path.read_bytes())
    node = {"num_cpus": 1, "object_store_memory": 100 << 20, "node_ip_address": "127.0.0.1"}
    cluster = Cluster(initialize_head=True, head_node_args=node | {"include_dashboard": False})
    cluster.add_node(**node)

    command = [
        sys.executable,
        "-c",
        RUN,
        "run",
        "s3://fleet/logs",
        "--store",
        "s3://fleet/store",
        "--engine",
        "ray",
        "--json",
    ]
    run = subprocess.Popen(command, env=os.environ | {"RAY_ADDRESS": cluster.address}, stdout=subprocess.PIPE)
    wait_for(lambda: len(list(bucket.objects.filter(Prefix="store/_files/events."))) > 1 or run.poll() is not None)
    wait_for(busy_workers)[0].kill()
    nodes = set()
    while run.poll() is None and len(nodes) < 2:
        for worker in busy_workers():
            nodes.update(parent.pid for parent in worker.parents()[:1])
        time.sleep(0.05)
    printed, _ = run.communicate()

    paths = ("source_path", "read_from")
    listed = [found.key for found in bucket.objects.filter(Prefix="store/")]
    parts = json.loads(bucket.Object("store/holdover.json").get()["Body"].read())["parts"]
    seen = {
        "run": json.loads(printed)["run"],
        "nodes": len(nodes),
        "equal": rows("s3://fleet/store", without=paths) == rows(local.path, without=paths),
        "stray": sum(key.startswith("store/events/") for key in listed) - len(parts) - 1,
    }
    print(json.dumps(seen, default=str))
    cluster.shutdown()


if __name__ == "__main__":
    main()
