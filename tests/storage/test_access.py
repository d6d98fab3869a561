import pytest

from nougat_ray import storage
from nougat_ray.config import InputConfig
from nougat_ray.errors import RunError, UsageError
from nougat_ray.sources.listing import list_sources
from nougat_ray.sources.opening import fetch
from tests.sources.inputs import gray, write

BOOK = {"in/p1.tif": gray(1, "TIFF"), "in/p2.tif": gray(2, "TIFF")}


def requests_to_read(proxy, location):
    """A book takes a listing, look-ups, ranges of its TIFFs, and downloads in threads."""
    proxy.requests.clear()
    [source] = list_sources([location])
    with fetch(source) as fetched:
        assert [member.path.read_bytes() for member in fetched.members] == list(BOOK.values())
    return list(proxy.requests)


def test_input_has_its_own_keys_even_in_the_bucket_of_the_output(proxy, keys, s3_bucket):
    keys(default="writer", archive="reader")
    write(s3_bucket, BOOK)
    storage.use_input(InputConfig(profile="archive"))
    assert {request.key_id for request in requests_to_read(proxy, f"{s3_bucket}/in")} == {"reader"}

    proxy.requests.clear()
    storage.write_file(f"{s3_bucket}/model/config.json", b"{}")
    assert storage.delta_options(s3_bucket)["AWS_ACCESS_KEY_ID"] == "writer"
    with storage.ordinary_access():
        [file] = storage.list_files(f"{s3_bucket}/model")
        with storage.local_copy(file.uri):
            assert {request.key_id for request in proxy.requests} == {"writer"}


def test_anonymous_input_at_its_own_endpoint_looks_for_no_keys(
    proxy, s3_client, s3_bucket, monkeypatch
):
    for name, content in BOOK.items():
        s3_client.put_object(Bucket=s3_bucket[5:], Key=name, Body=content, ACL="public-read")
    monkeypatch.setenv("AWS_ENDPOINT_URL", "http://127.0.0.1:9")
    monkeypatch.delattr("botocore.credentials.CredentialResolver.load_credentials")
    storage.use_input(InputConfig(anonymous=True, endpoint_url=proxy.url))
    assert {request.key_id for request in requests_to_read(proxy, f"{s3_bucket}/in")} == {None}


def test_a_requester_pays_only_on_request(proxy, s3_bucket):
    write(s3_bucket, BOOK)
    proxy.fault = lambda r: None if "x-amz-request-payer" in r.headers else (403, "AccessDenied")
    [refused] = list_sources([f"{s3_bucket}/in"])
    assert "input.requester_pays=true" in refused.error and not refused.fingerprint
    storage.use_input(InputConfig(requester_pays=True))
    requests = requests_to_read(proxy, f"{s3_bucket}/in")
    assert {request.headers["x-amz-request-payer"] for request in requests} == {"requester"}
    with pytest.raises(RunError, match=r"access denied\.$"):
        storage.write_file(f"{s3_bucket}/out.md", b"")


def test_missing_keys_and_wrong_profiles_get_a_hint(proxy, keys, s3_bucket):
    keys(archive="revoked")
    with pytest.raises(RunError, match=r"input\.anonymous=true"):
        list_sources([s3_bucket])
    storage.use_input(InputConfig(profile="archve"))
    with pytest.raises(UsageError, match=r"\(archve\) could not be found\. Check input\.profile"):
        list_sources([s3_bucket])
    storage.use_input(InputConfig(profile="archive"))
    proxy.fault = lambda request: (403, "InvalidAccessKeyId")
    with pytest.raises(RunError, match=r"InvalidAccessKeyId.*input\.profile=archive"):
        list_sources([s3_bucket])


@pytest.mark.parametrize(
    "settings",
    [
        {"anonymous": True, "requester_pays": True},
        {"endpoint_url": "localhost:9000"},
        {"endpoint_url": "https://id:hunter2@localhost"},
        {"endpoint_url": "https://local_host"},
    ],
)
def test_impossible_access_is_a_wrong_call(settings):
    with pytest.raises(UsageError, match=r"^input\.") as raised:
        storage.use_input(InputConfig(**settings))
    assert "hunter2" not in str(raised.value)


def test_a_web_server_is_not_taken_for_s3(refusing_s3):
    refusing_s3(200, "Welcome")
    with pytest.raises(RunError, match="is not S3"):
        storage.look_up("s3://bucket/a.pdf")
