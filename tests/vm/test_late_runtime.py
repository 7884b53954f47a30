"""The oldest kernel lets the service replace its programs when it meets a runtime."""

from pathlib import Path

from php_support import DEBIAN, SCRIPTS, functions, interpreter
from support import Store, require
from test_capabilities import MODEST

HERE = Path(__file__).parent


def test_every_event_gets_the_new_steps(vm):
    capabilities = ",".join("+" + capability for capability in MODEST)
    script = f"{(HERE / 'late_runtime.sh').read_text()}\ntry {capabilities}"
    files = vm("6.1", script, HERE / "guest.sh", require("setpriv"), interpreter(DEBIAN),
               SCRIPTS / "every_event.php").files
    for event, function in {"cpu": "spin", "memory": "hoard", "wait": "nap"}.items():
        stacks = Store(files / "late").folded("--event", event)
        assert any(function in functions(stack) for stack in stacks), event
