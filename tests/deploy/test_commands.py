"""The very commands and probes of the manifests and the Compose file, against real servers."""

import os
import signal
from contextlib import closing, suppress

import httpx
import pytest
import tomlkit

from regesta.accounts.users import add_local_account
from regesta.store.database import Store
from support.accounts import PASSWORD, sign_in
from support.deploy import DEPLOY, Stage, entrypoint, pods, resource, services
from support.images import is_near, opened, picture
from support.processes import until
from support.projects import Library
from support.serving import Api
from support.small_museum import create_story, name_of
from support.stories import StoryClient

RED, BLUE = (255, 0, 0), (0, 0, 255)


@pytest.fixture
def stage(tmp_path, model_cache):
    data = Library(tmp_path / "data")
    data.write("jug.png", picture(colour=RED))
    data.write("lamp.png", picture(colour=BLUE))
    records = ({"id": it, "title": it, "images": [{"url": f"{it}.png"}]} for it in ("jug", "lamp"))
    data.write("objects.jsonl", list(records))
    with closing(Stage(tmp_path, model_cache.parents[1])) as stage:
        yield stage
    assert [path.name for path in (tmp_path / "project").iterdir()] == ["regesta.toml"]


@pytest.fixture
def servers(postgres, rabbitmq, redis_url, managed_core):
    return {
        "REGESTA_STORE": postgres.new_database(),
        "REGESTA_BROKER": rabbitmq.url,
        "REDIS_URL": redis_url,
        "SOLR_URL": managed_core.url,
    }


def answers(url):
    with suppress(httpx.TransportError):
        return httpx.get(url, trust_env=False).is_success


def await_success(container, check):
    until(lambda: not container.process.is_running or check())
    assert container.process.is_running, container.process.output


def visitor_of(container, **options):
    url = container.url(8000)
    return httpx.Client(
        base_url=url, headers={"origin": url}, trust_env=False, timeout=60, **options
    )


def picture_found(client, text):
    query = """query($t: String!) {
      museumObjects(where: {keywords: [$t]}) { edges { node { images { previewUrl } } } } }"""
    (found,) = Api(client).data(query, t=text)["edges"]
    return opened(client.get(found["node"]["images"][0]["previewUrl"])).getpixel((5, 5))


def end(*containers):
    for each in containers:
        os.kill(each.process.pid, signal.SIGTERM)
    for each in containers:
        assert each.process.status() == 0, each.process.output
        assert {line["level"] for line in each.logs()} == {"info"}, each.process.output


@pytest.mark.kubectl
def test_the_pods_harvest_enrich_and_serve_as_two_replicas(
    stage, servers, bucket, tiny_siglip, rabbitmq
):
    specs = {name: pod["containers"][0] for name, pod in pods().items()}
    project = resource("ConfigMap", pods()["regesta-web"]["volumes"][0]["configMap"]["name"])
    settings = tomlkit.parse(project["data"]["regesta.toml"])
    settings["enrich"]["embeddings"]["model"] = str(tiny_siglip)
    Library(stage.root / "project").write("regesta.toml", settings.as_string())
    servers |= bucket.variables | {"IMAGE_COPIES": f"s3://{bucket.name}/images"}

    def start(name):
        spec = specs[name]
        variables = resource("ConfigMap", spec["envFrom"][0]["configMapRef"]["name"])["data"]
        command = [*spec.get("command", entrypoint()), *spec.get("args", ())]
        return stage.start(command, variables, servers)

    nightly = start("regesta-nightly")
    workers = {name: start(name) for name in ("regesta-cpu-worker", "regesta-gpu-worker")}
    for name, worker in workers.items():
        probe = specs[name]["livenessProbe"]["exec"]["command"]
        await_success(worker, lambda worker=worker, probe=probe: worker.passes(probe))
        assert not nightly.passes(probe)
    assert nightly.process.status() == 0, nightly.process.output
    assert (nightly.logs()[-1]["written"], len(bucket.names())) == (2, 2)
    (trigger,) = resource("ScaledObject", "regesta-gpu-worker")["spec"]["triggers"]
    assert f"from {trigger['metadata']['queueName']} at" in workers[name].process.output
    end(*workers.values())

    first, second = start("regesta-web"), start("regesta-web")
    with Store(servers["REGESTA_STORE"]) as store:
        add_local_account(store, "ada", PASSWORD)
    ports = {it["name"]: it["containerPort"] for it in specs["regesta-web"]["ports"]}
    for replica in (first, second):
        for kind in ("startupProbe", "livenessProbe", "readinessProbe"):
            probe = specs["regesta-web"][kind]["httpGet"]
            url = replica.url(ports[probe["port"]]) + probe["path"]
            await_success(replica, lambda url=url: answers(url))
        assert answers(f"{replica.url(ports['metrics'])}/metrics")
    with visitor_of(first) as ada:
        sign_in(ada, "ada")
        create_story(ada, "Jugs")
    first.process.kill()
    with visitor_of(second, cookies=ada.cookies) as ada:
        assert (name_of(ada), StoryClient(ada).titles()) == ("ada", ["Jugs"])
        assert is_near(picture_found(ada, "blue"), BLUE)
    end(second)
    assert not any(PASSWORD in each.process.output for each in stage.containers)


@pytest.mark.kubectl
def test_the_compose_services_harvest_enrich_and_serve_from_a_shared_folder(stage, servers):
    settings = tomlkit.parse((DEPLOY / "project/regesta.toml").read_text())
    del settings["enrich"]["embeddings"]  # its worker has the command of the pod above
    assert (
        services()["gpu-worker"]["command"] == pods()["regesta-gpu-worker"]["containers"][0]["args"]
    )
    Library(stage.root / "project").write("regesta.toml", settings.as_string())

    def start(name):
        service = services()[name]
        assert set(servers) <= set(service["environment"])
        command = [*service.get("entrypoint", entrypoint()), *service.get("command", ())]
        container = stage.start(command, service["environment"], servers)
        if check := service.get("healthcheck"):
            await_success(container, lambda: container.passes(check["test"][1:]))
        return container

    worker, nightly = start("worker"), start("nightly")
    assert nightly.process.status() == 0, nightly.process.output
    assert len(list(stage.root.glob("images/*/*.tif"))) == 2
    web = start("web")
    with visitor_of(web) as visitor:
        assert is_near(picture_found(visitor, "jug"), RED)
    end(worker, web)
