"""The files under deploy/, against their schemas and against each other."""

import json
import re
import subprocess
import sys
import tomllib
from pathlib import Path

import kubernetes_validate
import pytest

from support import ROOT
from support.deploy import DEPLOY, dockerfile, pods, resource, resources, services
from support.npm import install_package


def is_kedas(resource):
    return resource["apiVersion"].startswith("keda.sh/")


@pytest.mark.kubectl
def test_the_manifests_fit_the_strict_schemas_of_kubernetes():
    own = [each for each in resources() if not is_kedas(each)]
    for each in own:
        kubernetes_validate.validate(each, "1.36", strict=True)
    assert len(own) == 10
    with pytest.raises(kubernetes_validate.ValidationError):
        kubernetes_validate.validate(own[0] | {"dtaa": {}}, "1.36", strict=True)


@pytest.mark.npm
@pytest.mark.kubectl
def test_the_autoscaler_fits_the_schemas_of_keda(tmp_path):
    install_package(Path(__file__).parent / "keda", tmp_path)
    given = json.dumps([*filter(is_kedas, resources())])
    checked = subprocess.check_output(["node", "validate.js"], input=given, cwd=tmp_path, text=True)
    assert checked.split() == ["ScaledObject", "TriggerAuthentication"]


def test_the_compose_file_fits_the_compose_specification():
    check = [sys.executable, "-m", "check_jsonschema", "--builtin-schema", "vendor.compose-spec"]
    done = subprocess.run([*check, DEPLOY / "compose.yaml"], capture_output=True, text=True)
    assert done.returncode == 0, done.stdout


@pytest.mark.kubectl
def test_no_container_is_root_writes_to_its_image_or_lacks_limits():
    (user,) = (it["value"] for it in dockerfile().structure if it["instruction"] == "USER")
    assert (user, len(pods()), len(services())) == ("10001:10001", 4, 4)
    for pod in pods().values():
        (container,) = pod["containers"]
        assert pod["securityContext"]["runAsUser"] == 10001
        assert container["securityContext"]["readOnlyRootFilesystem"]
        assert {"cpu", "memory"} <= set(container["resources"]["limits"])
        assert "livenessProbe" in container or pod["restartPolicy"] == "Never"
    for service in services().values():
        assert (service["read_only"], service.get("user")) == (True, None)
        assert set(service["deploy"]["resources"]["limits"]) == {"cpus", "memory"}


@pytest.mark.kubectl
def test_secrets_are_only_referred_to():
    assert "Secret" not in {each["kind"] for each in resources()}
    texts = [path.read_text() for path in DEPLOY.rglob("*.*ml")]
    passwords = {it for text in texts for it in re.findall(r"://\w+:(\S+)@", text)}
    assert passwords == {"${STORE_PASSWORD:?}", "${BROKER_PASSWORD:?}"}


@pytest.mark.kubectl
def test_every_volume_that_is_mounted_exists():
    for pod in pods().values():
        mounted = [it["name"] for it in pod["containers"][0]["volumeMounts"]]
        assert mounted == [it["name"] for it in pod["volumes"]]
        for claim in filter(None, (it.get("persistentVolumeClaim") for it in pod["volumes"])):
            assert resource("PersistentVolumeClaim", claim["claimName"])


def test_the_image_is_built_from_files_and_extras_that_exist():
    steps = [(it["instruction"], it["value"]) for it in dockerfile().structure]
    copies = (value.split() for step, value in steps if step == "COPY" and "--from" not in value)
    copied = {name for names in copies for name in names[:-1]}
    ignoring = (DEPLOY / "Dockerfile.dockerignore").read_text().split()
    assert copied == {line[1:] for line in ignoring if line.startswith("!")}
    assert all((ROOT / name).exists() for name in copied)

    project = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
    (extras,) = (value.removeprefix("EXTRAS=") for step, value in steps if step == "ARG")
    assert set(extras.split(",")) == set(project["optional-dependencies"]) - {"bench", "dev"}
    assert project["readme"] in copied
