#!/usr/bin/env python3
"""Write the config reference: dspk-cli schema | scripts/config_reference.py > docs/config.md"""

import json
import sys
from typing import Any

Schema = dict[str, Any]

INTRODUCTION = """\
# Config reference

<!-- Generated: dspk-cli schema | scripts/config_reference.py > docs/config.md -->

A config is a JSON object with `chain` and, optionally, `input`, `fit` and `output`. [Running](running.md) has an
example. Comments are allowed; keys and choices may be in any letter case; a key with no default may be `null`, which
unsets it. Paths are relative to the config.

Units are in the key names. A channel is always named by its zero-based column in the file, and a time by its sample in
the file, whatever was gathered or resampled on the way.

The steps of `chain` run in order, on the signal columns in µV. All may repeat except `blank`, `detect`,
`waveforms` and `edges`. A step whose work nothing would use is refused. A step or radius with nothing to act on is
skipped, with a note."""


def values(schema: Schema) -> str:
    if "$ref" in schema:
        return "list of steps"
    if "enum" in schema:
        return ", ".join(f"`{word}`" for word in schema["enum"] if word is not None)
    kinds = [kind for kind in schema["type"] if kind != "null"]
    if kinds == ["array"]:
        return f"list of up to {schema['maxItems']}"
    if "maximum" not in schema:
        return {"boolean": "`true`, `false`", "string": "text", "object": "see below"}[kinds[0]]
    least = f"{schema['minimum']:g}" if "minimum" in schema else "above 0"
    whole = "whole, " if kinds[0] == "integer" else ""
    return f"{whole}{least} to {schema['maximum']:g}" + (", or a list" if "array" in kinds else "")


def section(title: str, text: str, schema: Schema) -> list[str]:
    keys = {name: key for name, key in schema["properties"].items() if name != "op"}
    lines = ["", title, "", text]
    if keys:
        lines += ["", "| Key | Values | Default | Meaning |", "|---|---|---|---|"]
    for name, key in keys.items():
        default = f"`{json.dumps(key['default'])}`" if "default" in key else "required" * (name in schema["required"])
        lines.append(f"| `{name}` | {values(key)} | {default} | {key['description']} |")
    for name, key in keys.items():
        if "properties" in (entry := key.get("items", key)):
            lines += section(f"#### `{name}`", key["description"], entry)
    return lines


def main() -> None:
    sections = json.load(sys.stdin.buffer)["properties"]
    lines = [INTRODUCTION]
    for name in ("input", "fit", "output"):
        lines += section(f"## `{name}`", sections[name]["description"], sections[name])
    lines += ["", "## `chain`", "", "A list of steps. Each is an object whose `op` is one of these."]
    for step in sections["chain"]["items"]["oneOf"]:
        op = step["properties"]["op"]
        lines += section(f"### `{op['enum'][0]}`", op["description"], step)
    sys.stdout.buffer.write("\n".join([*lines, ""]).encode())


if __name__ == "__main__":
    main()
