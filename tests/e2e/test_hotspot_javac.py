"""javac at work, against its own bytecode and against the JVM's own profiler."""

import collections
import datetime
import re
import zipfile

import pytest

import java
import support

pytestmark = pytest.mark.matrix

LIBRARY = "com/sun/org/apache/bcel/internal/"
PACKAGES = rb"com\.sun\.org\.apache\.(bcel|xalan)\.internal"
SETTINGS = """<configuration version="2.0"><event name="jdk.ExecutionSample">
<setting name="enabled">true</setting><setting name="period">1 ms</setting>
</event></configuration>"""


@pytest.fixture(scope="module")
def sources(tmp_path_factory):
    """Apache's BCEL as JDK 8 ships it, moved out of the JDK's own packages."""
    directory = tmp_path_factory.mktemp("sources")
    with zipfile.ZipFile(java.home(8) / "src.zip") as archive:
        for name in archive.namelist():
            if name.startswith(LIBRARY) and name.endswith(".java"):
                text = re.sub(PACKAGES, b"bcel", archive.read(name))
                text = text.replace(b"bcel.utils.", b"bcel.util.")
                path = directory / "bcel" / name.removeprefix(LIBRARY)
                path.parent.mkdir(parents=True, exist_ok=True)
                path.write_bytes(text)
    return sorted(directory.rglob("*.java"))


@pytest.fixture
def record_javac(record, sources, tmp_path):
    return lambda release, *flags: record(
        java.tool(release, "javac"), *flags, "-nowarn", "-proc:none", "-encoding", "UTF-8",
        "-d", tmp_path, *sources, frequency=1999)


def after_first_second(store):
    start = datetime.datetime.fromisoformat(store.top()["since"])
    return store.folded("--since", f"@{start.timestamp() + 1}")


@pytest.mark.parametrize("release", [8, 11, 17, 21, 25])
def test_stacks_are_whole_named_and_possible(record_javac, release):
    stacks = after_first_second(record_javac(release))
    frames = [(frame, stack.count) for stack in stacks for frame in stack.frames
              if frame.endswith("_[j]")]
    total = sum(count for _, count in frames)
    named = sum(count for frame, count in frames if not java.is_unnamed(frame)) / total
    bytecode = java.Bytecode(release, stacks, "-cp", java.home(release) / "lib/tools.jar")
    checked = sum(count for frame, count in frames if java.method_of(frame) in bytecode.calls)
    impossible = [call for stack in stacks for call in bytecode.impossible_calls(stack)]
    print(f"\nJDK {release}: {stacks.samples} samples, {stacks.whole_share():.2%} whole; "
          f"{total} frames, {named:.2%} named, {checked / total:.1%} checked against bytecode; "
          f"{len(impossible)} impossible calls")
    assert stacks.whole_share() >= 0.99 and named >= 0.99
    assert checked >= 0.9 * total and impossible == []


def shares(chains):
    """Of the samples in javac's own code: each method's share as the leaf, and at any depth."""
    chains = [names for names in chains if "com.sun.tools.javac.Main.main" in names]
    leaves = collections.Counter(names[-1] for names in chains)
    totals = collections.Counter(name for names in chains for name in set(names))
    return [collections.Counter({name: count / len(chains) for name, count in counts.items()})
            for counts in (leaves, totals)]


@pytest.mark.parametrize("release", [17, 25])
def test_the_hottest_methods_are_those_of_jfr(record_javac, tmp_path, release):
    (tmp_path / "settings.jfc").write_text(SETTINGS)
    store = record_javac(
        release, "-J-XX:FlightRecorderOptions=stackdepth=1024",
        f"-J-XX:StartFlightRecording=settings={tmp_path}/settings.jfc,filename={tmp_path}/out.jfr")
    events = support.run(java.tool(release, "jfr"), "print", "--stack-depth", 1024,
                         tmp_path / "out.jfr").stdout.split("jdk.ExecutionSample")
    theirs = shares(re.findall(r"^    (\S+)\(", event, re.M)[::-1] for event in events)
    # JFR samples a thread only while it runs Java code.
    ours = shares(java.chain(stack) for stack in store.folded()
                  if java.method_of(stack.frames[-1]) for _ in range(stack.count))
    for kind, our, their in zip(("self", "total"), ours, theirs):
        print(f"\nJDK {release}, {kind}: JFR, stacklog")
        for name, share in their.most_common(10):
            print(f"{share:7.2%} {our[name]:7.2%} {name}")
        hottest = dict(their.most_common(10))
        print(len(dict(our.most_common(10)).keys() & hottest.keys()), "of the ten are in both")
        # Each profiler guesses in its own way at inlined methods between two calls.
        assert sum(our[name] for name in hottest) >= 0.4 * sum(hottest.values())
    assert {name: our[name] for name in hottest} == pytest.approx(hottest, abs=0.1)
