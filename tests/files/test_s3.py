import gzip

import boto3
import pytest
from botocore.exceptions import ClientError
from moto.server import ThreadedMotoServer

import holdover
from harnesses import opencode_database
from holdover.batch.repair import repair_store
from holdover.errors import HoldoverError
from holdover.files import s3
from holdover.store import lease
from holdover.store.tables import Tables
from logs import REJECTION, ferry
from programs import wait_for


@pytest.fixture
def bucket(monkeypatch):
    server = ThreadedMotoServer("127.0.0.1", 0, verbose=False)
    server.start()
    monkeypatch.setenv("AWS_ENDPOINT_URL", f"http://127.0.0.1:{server.get_host_and_port()[1]}")
    for name in ("AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY"):
        monkeypatch.setenv(name, "made-up")
    s3.client.cache_clear()
    made = boto3.resource("s3").create_bucket(Bucket="fleet")
    yield made
    made.objects.all().delete()
    server.stop()


def test_a_store_on_s3_runs_nightly_reports_reads_back_and_erases(bucket, cli, home):
    log, store = ferry(), ("--store", "s3://fleet/store")
    opencode_database(home / "opencode.db").close()
    bucket.put_object(Key="logs/opencode.db", Body=(home / "opencode.db").read_bytes())
    bucket.put_object(Key="logs/a b.jsonl.gz", Body=gzip.compress(log.text().encode()))
    bucket.put_object(Key="logs-not/c.jsonl", Body=ferry("other").text())
    assert cli("run", "s3://fleet/logs", *store, "--json").json["rounds"]["scored"] == 2
    bucket.put_object(Key="logs/a b.jsonl.gz", Body=gzip.compress(log.user("more").compact().text().encode()))
    answer = cli("run", "s3://fleet/logs", *store, "--json").json
    assert (answer["run"]["files_read"], answer["rounds"]["scored"]) == (1, 3)
    cli("report", "--out", "out", *store)
    address = holdover.open(store[1]).statements.filter(text=REJECTION).collect()["address"][0]
    assert cli("show", address, *store, "--json").json["read_from"] == "log"
    cli("erase", log.session_id, *store)
    assert Tables(store[1]).to_arrow("rounds").to_table()["harness"].to_pylist() == ["opencode"]
    bucket.Object("store/holdover.json").delete()
    assert repair_store(store[1], print).rounds == 1


def test_a_prefix_that_is_not_a_store_is_not_written_to(bucket, cli, home):
    bucket.put_object(Key="mine/notes.txt", Body="hello")
    assert "not a holdover store" in cli("run", ferry().write(home), "--store", "s3://fleet/mine", code=2).err
    assert [found.key for found in bucket.objects.all()] == ["mine/notes.txt"]


def test_a_lease_holds_while_it_is_renewed_and_passes_on_when_its_holder_is_silent(bucket, monkeypatch):
    monkeypatch.setattr(lease, "LEASE_SECONDS", 1.5)
    first, second = lease.Lease("s3://fleet/.lock"), lease.Lease("s3://fleet/.lock")
    first.acquire(timeout=0)
    with pytest.raises(TimeoutError):
        second.acquire(timeout=2)
    first._released.set()
    second.acquire(timeout=30)
    with pytest.raises(HoldoverError, match="ran out"):
        first.check()
    second.release()
    assert list(bucket.objects.all()) == []


def test_a_lease_survives_a_renewal_whose_reply_was_lost(bucket, monkeypatch):
    monkeypatch.setattr(lease, "LEASE_SECONDS", 0.6)
    held, write, written = lease.Lease("s3://fleet/.lock"), s3.write, []

    def lose_the_second_reply(*given, **condition):
        written.append(write(*given, **condition))
        if len(written) == 2:
            raise ConnectionError
        return written[-1]

    monkeypatch.setattr(s3, "write", lose_the_second_reply)
    held.acquire(timeout=0)
    wait_for(lambda: len(written) > 2 and held._tag in written[2:], seconds=20)
    held.release()


def test_a_lock_that_vanishes_while_it_is_taken_over_is_taken_afresh(bucket, monkeypatch):
    monkeypatch.setattr(lease, "LEASE_SECONDS", 0.3)
    bucket.put_object(Key=".lock", Body="silent holder")
    write = s3.write

    def after_its_holder_lets_go(name, content, **condition):
        if "IfMatch" in condition and s3.read_with_tag(name)[0] == b"silent holder":
            s3.remove(name)
        return write(name, content, **condition)

    monkeypatch.setattr(s3, "write", after_its_holder_lets_go)
    held = lease.Lease("s3://fleet/.lock")
    held.acquire(timeout=30)
    assert s3.read_with_tag("s3://fleet/.lock")[0].startswith(held._holder)
    held.release()


def test_rights_to_list_only_two_prefixes_are_enough(bucket, cli, monkeypatch):
    bucket.put_object(Key="logs/a.jsonl", Body=ferry().text())
    call = s3.client()._make_api_call

    def as_with_those_rights(operation, given):
        denied = ClientError({"Error": {"Code": "403"}, "ResponseMetadata": {"HTTPStatusCode": 403}}, operation)
        if operation == "ListObjectsV2" and not given["Prefix"].startswith(("logs/", "store/")):
            raise denied
        try:
            return call(operation, given)
        except ClientError as error:
            raise denied if error.response["ResponseMetadata"]["HTTPStatusCode"] == 404 else error from None

    monkeypatch.setattr(s3.client(), "_make_api_call", as_with_those_rights)
    assert cli("run", "s3://fleet/logs", "--store", "s3://fleet/store", "--json").json["run"]["new_rounds"] == 1
