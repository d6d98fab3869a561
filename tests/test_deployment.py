import json
import re
import shlex
import zipfile
from pathlib import Path

import pytest
import yaml

from nougat_ray.config import Config
from nougat_ray.settings import load_config, parse_assignments, read_file

ROOT = Path(__file__).parents[1]
INFRA = ROOT / "infra"


@pytest.fixture(scope="module")
def manifests():
    documents = yaml.safe_load_all((INFRA / "rayjob.yaml").read_text())
    return {document["kind"]: document for document in documents}


@pytest.mark.parametrize("path", sorted((ROOT / "conf").glob("*.yaml")), ids=lambda path: path.name)
def test_a_profile_holds_only_what_differs_from_the_defaults(path):
    for section, settings in read_file(str(path)).items():
        items = settings.items() if isinstance(settings, dict) else [(None, settings)]
        for key, value in items:
            assert load_config(Config, {f"{section}.{key}" if key else section: value}) != Config()


def test_the_launcher_file_meets_rays_schema():
    import jsonschema
    import ray.autoscaler

    schema = json.loads(Path(ray.autoscaler.__file__).with_name("ray-schema.json").read_text())
    config = yaml.safe_load((INFRA / "aws-cluster.yaml").read_text())
    jsonschema.validate(config, schema)
    nodes = config["available_node_types"].values()
    assert sum(node.get("min_workers", 0) for node in nodes) <= config["max_workers"]
    assert all("IamInstanceProfile" in node["node_config"] for node in nodes)


def test_ray_reads_cpu_and_gpu_workers_from_the_rayjob(manifests):
    from ray.autoscaler._private.kuberay import autoscaling_config

    spec = manifests["RayJob"]["spec"]["rayClusterSpec"]
    cluster = {"metadata": {"name": "job", "namespace": "default"}, "spec": spec}
    nodes = autoscaling_config._derive_autoscaling_config_from_ray_cr(cluster)
    resources = {name: node["resources"] for name, node in nodes["available_node_types"].items()}
    assert resources["headgroup"]["CPU"] == 0
    assert resources["cpu"]["CPU"] > 0 and "GPU" not in resources["cpu"]
    assert resources["gpu"]["GPU"] == 1


def test_the_rayjob_fits_the_image(manifests):
    job = manifests["RayJob"]["spec"]
    pinned = re.search(r"^ray==(.+)$", (ROOT / "constraints.txt").read_text(), re.M)[1]
    assert job["rayClusterSpec"]["rayVersion"] == pinned
    copied = re.findall(r"^COPY (.+) \S+$", (INFRA / "Dockerfile").read_text(), re.M)
    let_in = (INFRA / "Dockerfile.dockerignore").read_text().split()
    assert all(f"!{name}" in let_in and (ROOT / name).exists() for name in " ".join(copied).split())
    words = shlex.split(job["entrypoint"])
    script, profile = (ROOT / word.removeprefix("/app/") for word in words if word[0] == "/")
    assert script.is_file()
    load_config(Config, read_file(str(profile)), parse_assignments(w for w in words if "=" in w))


def test_the_iam_policies_pass_cfn_lint():
    from cfnlint.api import lint_all

    policies = {
        f"Policy{index}": {
            "Type": "AWS::IAM::ManagedPolicy",
            "Properties": {"PolicyDocument": json.loads(path.read_text())},
        }
        for index, path in enumerate(INFRA.glob("iam-*.json"))
    }
    findings = lint_all(json.dumps({"Resources": policies}))
    assert len(policies) == 2
    assert [finding for finding in findings if not finding.rule.id.startswith("I")] == []


def test_a_submitted_job_uploads_no_environment_or_output(tmp_path):
    from ray._private.runtime_env.packaging import create_package

    tree = tmp_path / "tree"
    for name in (".venv/bin/python", ".tools/bin/weed", "out/demo/a", ".mypy_cache/a", "jobs/a.py"):
        (tree / name).parent.mkdir(parents=True)
        (tree / name).write_text("text")
    (tree / ".gitignore").write_text((ROOT / ".gitignore").read_text())
    create_package(str(tree), tmp_path / "upload.zip", include_gitignore=True)
    with zipfile.ZipFile(tmp_path / "upload.zip") as upload:
        files = {name for name in upload.namelist() if not name.endswith("/")}
    assert files == {".gitignore", "jobs/a.py"}
