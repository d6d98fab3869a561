import json
from fnmatch import fnmatchcase
from pathlib import Path
from urllib.parse import unquote, urlsplit

from nougat_ray.records import Document, PageResult, Reading
from nougat_ray.sources.listing import list_sources
from nougat_ray.sources.opening import fetch
from nougat_ray.tables import Output, ResultWriter, plan_work, summarize
from tests.sources.inputs import gray

POLICY = Path(__file__).parents[2] / "infra/iam-policy.json"


def permission_for(request):
    """As in AWS's table of the permissions that S3's operations need."""
    url = urlsplit(request.path)
    resource = "arn:aws:s3:::" + unquote(url.path).strip("/")
    if url.query.startswith("delete"):  # Its keys are in its body, and deltalake's are in a table.
        return "s3:DeleteObject", f"{resource}/books/pages/*"
    if "/" not in resource:
        assert request.method == "HEAD" or "list-type=2" in url.query, request
        return "s3:ListBucket", resource
    assert not url.query, request
    verb = {"HEAD": "Get", "GET": "Get", "PUT": "Put", "DELETE": "Delete"}[request.method]
    return f"s3:{verb}Object", resource


def listed(value):
    return [value] if isinstance(value, str) else value


def test_the_policy_grants_what_a_job_asks_for_and_no_more(proxy, s3_client):
    proxy.page_size = lambda request: ""
    for bucket in ("example-scans", "example-tables"):
        s3_client.create_bucket(Bucket=bucket)
    for name in ("p1.tif", "p2.tif"):
        s3_client.put_object(Bucket="example-scans", Key=f"books/a/{name}", Body=gray(0, "TIFF"))

    output = Output("s3://example-tables/books")
    output.create()
    [work] = plan_work(output, list_sources(["s3://example-scans/books"]), "run")
    with fetch(work.source) as fetched:
        document = Document(work.source, fetched.sha256, 2)
    writer = ResultWriter(output, "run")
    for number in (1, 2):
        writer.add(PageResult(document, number, None, "ok", Reading("reader", "text", "text")))
        writer.commit()
    output.pages.create()  # As a second run does.
    output.pages.tidy()
    output.pages.load().create_checkpoint()
    assert output.pages.load().vacuum(0, dry_run=False, enforce_retention_duration=False)
    assert summarize(output).pages["ok"] == 2

    grants = {
        (action, resource)
        for statement in json.loads(POLICY.read_text())["Statement"]
        for action in listed(statement["Action"])
        for resource in listed(statement["Resource"])
    }
    used = set()
    for action, resource in set(map(permission_for, proxy.requests)):
        matching = {each for each in grants if each[0] == action and fnmatchcase(resource, each[1])}
        assert matching, (action, resource)
        used |= matching
    # deltalake uploads a large checkpoint in parts, and gives up an upload that fails.
    assert {action for action, _ in grants - used} == {"s3:AbortMultipartUpload"}
