"""The page in a real browser, with a real mouse and keyboard."""

import pytest

from placeproof.engine import views, world
from placeproof.errors import InputError
from placeproof.report import html, target
from support import CLUSTER, SPOT_TAINT, browser, pod, policy, write
from support.command import call
from support.git import commit

HOSTILE = "</script><img src=x onerror=alert(1)><!--\"' &amp; ${x}"
PODS = ".grid tbody th span"


@pytest.fixture(scope="module")
def chromium(tmp_path_factory):
    if not browser.PROGRAM:
        pytest.skip("there is no Chromium on PATH; on Debian, apt-get install chromium")
    opened = browser.Browser(tmp_path_factory.mktemp("chromium"))
    yield opened
    opened.close()


@pytest.fixture
def show(chromium, tmp_path):
    """Opens `page.html`, written first if a page is given. It must load nothing else, and raise nothing."""

    def opened(page=None):
        if page:
            target.write(str(tmp_path / "page.html"), page)
        chromium.open(tmp_path / "page.html")
        return chromium

    yield opened
    assert chromium.seen("Runtime.exceptionThrown", "Log.entryAdded") == []
    assert len(chromium.seen("Network.requestWillBeSent")) == 1


def page_of(engine, file):
    seen = [views.of_world(engine, loaded, file.name) for loaded in world.from_policy(file)]
    notes = views.fill(engine, seen)
    return html.page(seen, engine.ran_on, notes)


def test_rules_grid_and_checks_with_hostile_names(show, tmp_path):
    workloads = {
        "web": {"manifest": pod(), "matrix": {"axis": {HOSTILE: {}}}},
        "batch": {"manifest": pod(tolerations=[SPOT_TAINT])},
        "refused": {
            "manifest": pod(nodeSelector={"a": HOSTILE.removesuffix("${x}")})
        },  # that would be a placeholder
        "queued": {"manifest": pod(schedulerName="my-scheduler")},
    }
    rules = [
        {"name": "fine", "pods": {"workload": "web"}, "never": "spot"},
        {"name": HOSTILE, "pods": {"workload": "batch"}, "never": "spot"},
    ]
    write(tmp_path / "<img src=y>.policy.yaml", policy(workloads=workloads, rules=rules))
    assert call("test", "--html", "page.html", cwd=tmp_path).returncode == 1
    page = show()
    assert page.texts("h1") == ["Placement policies: 1 failed, 1 passed"]
    assert page.texts("summary b") == ["✗ failed", "✓ passed"]
    assert page.texts("summary span") == [HOSTILE, "fine"]
    assert page.texts(PODS) == [f"web[{HOSTILE}]/p", "batch/p", "refused/p"]
    # The words alone, with no colour, tell each cell's verdict.
    assert page.texts(".grid td") == [
        *["✓ yes", "✗ taint", "✗ taint"],
        *["✓ yes", "✓ yes", "✗ taint"],
        *["✗ rejected"] * 3,
    ]
    assert any("queued/p cannot be judged" in note for note in page.texts("li"))

    page.click("td.no button")
    assert page.texts("dialog h2") == [f"web[{HOSTILE}]/p on cheap"]
    checks = page.texts("dialog tr")
    assert (len(checks), checks[0]) == (9, "taint✗ refusesnothing tolerates spot=true:NoSchedule")
    page.click("dialog button")
    page.click(".grid tbody tr:last-child button")
    assert "</script><img src=x" in page.texts("dialog p")[0]
    page.click("dialog button")
    assert page.evaluate("document.images.length") == 0

    page.click("#marked")
    assert (page.texts("summary span"), page.texts(PODS)) == ([HOSTILE], ["batch/p", "refused/p"])


def test_a_thousand_pods_are_filtered(show, engine, tmp_path):
    def axis(prefix, count):
        return {f"{prefix}{number}": {} for number in range(count)}

    matrix = {"a": axis("a", 10), "b": axis("b", 50)}
    workloads = {
        name: {"manifest": subject, "matrix": matrix}
        for name, subject in (("web", pod()), ("batch", pod(tolerations=[SPOT_TAINT])))
    }
    page = show(page_of(engine, write(tmp_path / "a.policy.yaml", policy(workloads=workloads))))
    assert (len(page.texts(PODS)), page.texts("output")) == (1000, ["1,000 of 1,000 pods"])
    assert (tmp_path / "page.html").stat().st_size < 2**20
    for words, count in (("on:cheap", 500), ("on:che", 0), ("WEB b49]", 10), ("batch[a9,b49]", 1)):
        page.type("#filter", words)
        assert len(page.texts(PODS)) == count
    page.click("td:nth-child(3) button")
    assert page.texts("dialog h2") == ["batch[a9,b49]/p on cheap"]
    assert page.texts("dialog p")[0].startswith("tolerates spot=*:NoSchedule, from ")


def test_many_alike_pools_share_a_column(show, engine, tmp_path):
    cluster = {**CLUSTER, "pools": CLUSTER["pools"] | {f"n{number}": {} for number in range(40)}}
    page = show(page_of(engine, write(tmp_path / "a.policy.yaml", policy(cluster, {"w": pod()}))))
    assert page.texts("thead span") == ["general", "cheap", "accel", "n0 and 39 more"]


def test_the_changes_of_a_diff_are_marked(show, tmp_path):
    steady = pod(nodeSelector={"eks.amazonaws.com/capacityType": "ON_DEMAND"})
    file = write(tmp_path / "a.policy.yaml", policy(pods={"same": pod(), "opened": pod(), "bared": steady}))
    commit(tmp_path)
    write(file, policy(pods={"same": pod(), "opened": pod(tolerations=[SPOT_TAINT]), "bared": pod()}))
    assert call("diff", "HEAD", "--html", "page.html", cwd=tmp_path).returncode == 0
    page = show()
    assert page.texts("h2") == ["New access to spot or GPU pools", "Guards lost", "Pods by pools"]
    assert page.texts("td strong") == ["gained", "guard lost"]
    assert page.texts(PODS) == ["same/p", "opened/p", "bared/p"]
    page.click("#marked")
    assert page.texts(PODS) == ["opened/p", "bared/p"]


def test_where_writes_a_page_into_a_new_folder(tmp_path):
    write(tmp_path / "cluster.yaml", CLUSTER)
    write(tmp_path / "pod.yaml", pod("web"))
    result = call(
        "where", "--cluster", "cluster.yaml", "-f", "pod.yaml", "--html", "out/a.html", cwd=tmp_path
    )
    assert (result.returncode, "schedulable" in result.stdout) == (0, True)
    assert "nothing tolerates spot=true" in (tmp_path / "out" / "a.html").read_text(encoding="utf-8")


def test_a_write_that_fails_keeps_the_old_page(tmp_path, monkeypatch):
    def full(_):
        raise OSError(28, "No space left on device")

    old = write(tmp_path / "page.html", "old")
    monkeypatch.setattr("os.fsync", full)
    with pytest.raises(InputError, match="No space left"):
        target.write(str(old), "new page")
    assert (old.read_text(), list(tmp_path.iterdir())) == ("old", [old])


def test_an_audit_of_500_pods(show, tmp_path):
    pools = {"general": {"cpu": 16}, "gpu": {"cpu": 16, "resources": {"nvidia.com/gpu": 1}}}
    write(tmp_path / "cluster.yaml", {"provider": "eks", "pools": pools})
    trainers = (pod(f"train{number}", gpu=1) for number in range(250))
    write(tmp_path / "k8s" / "pods.yaml", (*trainers, *(pod(f"web{number}") for number in range(250))))
    write(tmp_path / "<img src=x>.yaml", "apiVersion: v1\nkind: [")
    assert call("audit", "--html", "page.html", cwd=tmp_path).returncode == 0
    page = show()
    assert page.texts("h1") == ["Placement audit: 1 finding"]
    assert page.texts("h2") == ["Findings", "Not judged", "Clusters", "Pods by pools"]
    assert page.texts("output") == ["500 of 500 pods"]
    assert any("Give the pool the taint" in line for line in page.texts("li"))
    assert page.evaluate("document.images.length") == 0
    page.click("#marked")
    assert page.texts("output") == ["250 of 500 pods"]
    page.type("#filter", "web249")
    assert page.texts(PODS) == ["k8s/web249"]
    assert page.texts("summary b") == ["✗ cpu-on-accelerator"]
    page.click("tr:not([hidden]) td:nth-child(3) button")
    # The broken file could be a policy that moves the pod, so it is named first.
    doubt, reason, *_ = page.texts("dialog p")
    assert doubt.startswith("<img src=x>.yaml:2: this is not valid YAML")
    assert reason == "the pool gpu has no taint"
    assert page.evaluate("document.images.length") == 0
