"""Keeps CPython busy in its standard library, a dozen or so Python frames deep."""
import ast
import difflib
import inspect
import json
import textwrap


def main() -> None:
    source = inspect.getsource(textwrap)
    for _ in range(10):
        rewritten = ast.unparse(ast.parse(source))
        changes = list(difflib.unified_diff(source.splitlines(), rewritten.splitlines()))
        json.loads(json.dumps([textwrap.wrap(line, 30) for line in changes], indent=1))


if __name__ == "__main__":
    main()
