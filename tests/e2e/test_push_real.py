"""`stacklog push` against the Pyroscope binary that STACKLOG_PYROSCOPE names."""

import collections
import subprocess
import time

import pytest

from push_support import import_stacks, make_stacks, nonzero_counts, oversized_stacks
from real_pyroscope import CPU_TIME, Pyroscope
from staging import MIB, stage
from support import Background, Store, wait_for


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    with Background() as processes:
        yield Pyroscope(processes, tmp_path_factory.mktemp("pyroscope"))


def push(server, store, cursor="cursor", **options):
    result = server.push(store, "--json", "--cursor", f"{store}.{cursor}", **options)
    return nonzero_counts(result.stdout)


def self_samples(store):
    samples = collections.Counter()
    for row in store.top()["rows"]:
        samples[row["function"]] += row["self"]
    return +samples


def services(store):
    """Every name that push could choose for the store's samples."""
    rows = store.top("--by", "comm,unit,container")["rows"]
    names = ((row["comm"], row["unit"], (row["container"] or "")[:12]) for row in rows)
    return {"[other]", *(name for three in names for name in three if name)}


def test_three_hosts_have_the_same_totals_on_the_server(server, record, tmp_path):
    stores = {"alpha": Store(tmp_path / "alpha"), "beta": Store(tmp_path / "beta")}
    for minutes in (50, 20, 5):
        import_stacks(stores["alpha"], make_stacks(40, minutes), "--host", "alpha", "--at",
                      f"{minutes} min ago", "--label", "app.kubernetes.io/name=shop")
    not_utf8 = collections.Counter({("a\udcff", "b\udcfe"): 2})
    import_stacks(stores["beta"], oversized_stacks() + not_utf8, "--host", "beta")
    stores["gamma"] = record("sh", "-c", "for i in $(seq 40); do seq 200000 | sort | gzip; done",
                             stdout=subprocess.DEVNULL, flags=["--host", "gamma"])

    for store in stores.values():
        assert push(server, store) == {"sent": store.top()["samples"]}
    for host, store in stores.items():
        selector = f'host="{host}"', services(store)
        assert server.self_values(*selector) == self_samples(store)
        assert sum(server.self_values(*selector, CPU_TIME).values()) / 1e9 == pytest.approx(
            store.top()["cpu_seconds"], abs=0.001)
    shop = server.self_values('app_kubernetes_io_name="shop"', services(stores["alpha"]))
    assert shop == self_samples(stores["alpha"])


def test_each_event_reads_back_in_its_unit(server, workload, tmp_path):
    store = stage(workload, tmp_path / "store", start=int(time.time()) - 120)
    assert set(push(server, store)) == {"sent"}

    def values(name, sample_type, matcher='host="stage"'):
        return server.self_values(matcher, ["api", "db", "leaky"],
                                  f"{name}:{sample_type}:{sample_type}")

    assert values("off_cpu", "off_cpu:nanoseconds", 'wait_reason="disk"') == {"fsync": 2.5e9}
    assert values("memory_growth", "memory_growth:bytes") == {"fill_cache": 80 * MIB, "handle": MIB}
    assert values("perf_event", "page_faults:count") == {"fill_cache": 10000}


def test_late_samples_need_the_documented_setting(server, tmp_path):
    store = Store(tmp_path / "store")
    import_stacks(store, {("app", "work"): 7}, "--host", "late", "--at", "5h ago")
    assert push(server, store, status=1) == {"refused": 7}

    with Background() as processes:
        patient = Pyroscope(processes, tmp_path, "-validation.reject-older-than=24h")
        assert push(patient, store, "second") == {"sent": 7}
        assert patient.self_values('host="late"') == {"work": 7}


def test_the_server_hides_what_push_warns_of(tmp_path):
    store = Store(tmp_path / "store")
    ages = {"23": 23.8, "31": 31, "100": 100, "170": 170}
    for name, hours in ages.items():
        import_stacks(store, {("app", name): 1}, "--host", "late", "--at",
                      f"@{time.time() - hours * 3600:.0f}")
    with Background() as processes:
        server = Pyroscope(processes, tmp_path, "-validation.reject-older-than=336h",
                           "-querier.max-query-length=0")
        result = server.push(store, "--max-age", "14d", "--json", "--cursor", tmp_path / "cursor")
        assert nonzero_counts(result.stdout) == {"sent": 4}
        assert "sent 3 samples over 24 hours late" in result.stderr

        assert [name for name, hours in ages.items() if server.self_values(
            'host="late"', hours_ago=(hours + 0.1, hours - 0.1))] == ["23"]
        assert set(server.self_values('host="late"', hours_ago=(336, 0))) == {"23", "31", "100"}


@pytest.mark.parametrize("flags, advice", [
    (["-architecture.storage=v1", "-write-path=ingester", "-ingester.min-ready-duration=0",
      "-ingester.max-global-series-per-tenant=2"], "max-global-series-per-tenant"),
    (["-distributor.ingestion-burst-size-mb=0.0001"], "ingestion-burst-size-mb"),
    (["-distributor.ingestion-body-limit-mb=0.0001"], "ingestion-body-limit-mb"),
], ids=["series", "rate", "body"])
def test_a_limit_keeps_the_samples_and_names_its_flag(tmp_path, flags, advice):
    store = Store(tmp_path / "store")
    stacks = import_stacks(store, make_stacks(3))
    with Background() as processes:
        result = Pyroscope(processes, tmp_path, *flags).push(
            store, "--json", "--cursor", tmp_path / "cursor", "--retry-for", "2s", status=1)
    counts = nonzero_counts(result.stdout)
    assert counts.get("sent", 0) + counts["waiting"] == sum(stacks.values())
    assert advice in result.stderr


def test_a_resend_counts_once_after_compaction(server, tmp_path):
    store, traffic = Store(tmp_path / "store"), Store(tmp_path / "traffic")
    import_stacks(store, {("app", "work"): 7}, "--host", "twice")
    assert push(server, store, "first") == push(server, store, "second") == {"sent": 7}

    def counts_once():
        # The server compacts only as more comes in.
        import_stacks(traffic, {("app", "work"): 1}, "--host", "traffic")
        push(server, traffic)
        time.sleep(1)
        return server.self_values('host="twice"') == {"work": 7}

    wait_for(counts_once, "compaction", timeout=1200)
