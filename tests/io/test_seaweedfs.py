"""Buckets on SeaweedFS, a real S3 server, which checks each request's signature as moto does not."""

import json
import shutil
import subprocess
from contextlib import suppress
from types import SimpleNamespace

import pytest

from tests.engine.watching import catalog_of, eventually, has_steps, steps, until_run
from tests.io.following import lines
from tests.io.object_store import KEY, SECRET, confine
from tests.io.servers import free_port, listens
from tuimon.core.engine import Monitor, TargetError
from tuimon.core.io import objects

pytestmark = [
    pytest.mark.servers,
    pytest.mark.skipif(not shutil.which("weed"), reason="SeaweedFS is not installed"),
]


@pytest.fixture
def upload(tmp_path, monkeypatch):
    from botocore.exceptions import BotoCoreError, ClientError
    from botocore.session import Session

    user = {"name": "test", "credentials": [{"accessKey": KEY, "secretKey": SECRET}], "actions": ["Admin"]}
    (tmp_path / "s3.json").write_text(json.dumps({"identities": [user]}))
    parts = ("master", "volume", "filer", "s3")
    options = {f"{part}.port{kind}": free_port() for part in parts for kind in ("", ".grpc")}
    options |= {"ip": "127.0.0.1", "ip.bind": "127.0.0.1", "master.telemetry": "false", "s3.port.iceberg": 0}
    options |= {"dir": tmp_path, "s3.config": tmp_path / "s3.json", "master.volumeSizeLimitMB": 8}
    options |= {"volume.max": 20, "volume.minFreeSpace": 0}
    options |= {f"{part}.localSocket": tmp_path / f"{part}.sock" for part in ("filer", "s3")}
    url = f"http://127.0.0.1:{options['s3.port']}"
    other_hosts = confine(monkeypatch, SimpleNamespace(url=url), tmp_path)
    command = ["weed", "server", "-s3", *(f"-{name}={value}" for name, value in options.items())]
    client = Session().create_client("s3")

    def put(key, data=b""):
        return client.put_object(Bucket="bucket", Key=key, Body=data)

    def is_ready():
        with suppress(BotoCoreError, ClientError):
            with suppress(client.exceptions.BucketAlreadyOwnedByYou, client.exceptions.BucketAlreadyExists):
                client.create_bucket(Bucket="bucket")
            return put("ready", b"1" * 9999)
        return False

    with subprocess.Popen(command, cwd=tmp_path) as server:
        try:
            eventually(lambda: listens(options["s3.port"]))
            eventually(is_ready)
            yield put
        finally:
            server.kill()
    assert other_hosts == []


def test_runs_are_listed_over_pages_read_and_followed_but_not_with_a_wrong_secret(upload, monkeypatch):
    monkeypatch.setattr(objects, "LISTING_SECONDS", 0.1)
    for number in range(1001):
        upload(f"runs/a/{number}.png")
    upload("runs/a/z.log", lines(1, 9000))
    upload("runs/é +%20/b.log", lines(1, 20))
    runs = catalog_of("s3://bucket/runs").snapshot.runs
    assert {run.path: len(steps(run)) for run in runs} == {
        "s3://bucket/runs/a/z.log": 9000,
        "s3://bucket/runs/é +%20/b.log": 20,
    }
    with Monitor(["s3://bucket/runs/a/z.log"]) as monitor:
        until_run(monitor, "z", has_steps(1, 9000))
        upload("runs/a/z.log", lines(1, 9002))
        until_run(monitor, "z", has_steps(1, 9002))
    monkeypatch.setenv("AWS_SECRET_ACCESS_KEY", "wrong")
    with pytest.raises(TargetError, match=r"the credentials were refused \(SignatureDoesNotMatch\)"):
        catalog_of("s3://bucket/runs")
