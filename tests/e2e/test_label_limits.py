"""Labels have one limit wherever samples enter a store."""

import pytest
from support import Store, stacklog

COMMANDS = {"record": ["--", "true"], "import": ["--format=folded", "-"]}


@pytest.mark.parametrize("command", COMMANDS)
@pytest.mark.parametrize("labels, words", [
    ([f"key{number}=x" for number in range(33)], "--label: there can be 32 at most"),
    (["note=" + "x" * 9000], "--label: the value of note has 9000 bytes, and the limit is 4096"),
    (["note=x", "note=" + "x" * 4097], "the limit is 4096"),
    (["k" * 4097 + "=x"], "the limit is 4096"),
], ids=["count", "value", "replaced value", "key"])
def test_a_label_past_a_limit_is_refused(tmp_path, command, labels, words):
    result = stacklog(command, "--store", tmp_path / "store", *(f"--label={it}" for it in labels),
                      *COMMANDS[command], input="main 1\n", status=2)
    assert words in result.stderr and not (tmp_path / "store").exists()


def test_labels_at_the_limits_are_stored_whole(tmp_path):
    store = Store(tmp_path / "store")
    store.run("import", *(f"--label=key{number}=x" for number in range(32)),
              "--label=key0=" + "y" * 4096, *COMMANDS["import"], input="main 1\n")
    [row] = store.top("--by", "label:key0,label:key31")["rows"]
    assert (row["label:key0"], row["label:key31"]) == ("y" * 4096, "x")
