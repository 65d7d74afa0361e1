"""Translates WGSL files to Metal's language, and checks the types of the result as C++. Nothing runs on Metal.

scripts/platforms/node-packages naga-wasm@30.1.0 && .venv/bin/pip install libclang
python scripts/platforms/metal.py FOLDER

naga-wasm is a third party's build of wgpu's translator, one version ahead of wgpu's own.
"""

import re
import subprocess
import sys
import tempfile
from pathlib import Path

from clang import cindex

HERE = Path(__file__).resolve().parent
TRANSLATE = """
import { translate } from "./node_modules/naga-wasm/dist/node.js";
import { readFileSync, writeFileSync } from "node:fs";
const [folder, ...paths] = process.argv.slice(1);
for (const path of paths) {
    const source = readFileSync(path, "utf8");
    const result = translate({ from: "wgsl", to: "msl", source, options: { langVersion: [2, 4] } });
    writeFileSync(`${folder}/${path.split("/").pop()}.metal`, result.code ?? result);
}
"""


def constructor(match):
    """`uint2(` and `static_cast<uint2>(` both make a vector, but the same name may close another template."""
    closes_another = match[0].endswith(">") and not match[0].startswith("static_cast")
    return match[0] if closes_another else f"metal::make<metal::{match[1]}>"


def errors(text):
    text = re.sub(r"#include .*", "", text)
    text = re.sub(
        r"(?:\bstatic_cast<)?(?:metal::)?\b((?:u?int|float|half|bool)[234])(?:>(?=\()|(?=\())", constructor, text
    )
    # In Metal a literal with a point is a float.
    text = re.sub(r"\b\d+(\.\d+(e-?\d+)?|e-?\d+)\b(?!\.)", r"\g<0>f", text)
    source = (HERE / "metal_stub.h").read_text() + text
    options = ["-std=c++17", "-Wno-unknown-attributes", "-nostdinc", "-Xclang", "-fnative-half-type"]
    unit = cindex.Index.create().parse("shader.cpp", options, [("shader.cpp", source)])
    return [each.spelling for each in unit.diagnostics if each.severity >= each.Error]


def main(folder):
    # Metal has no float64, so wgpool never gives it these.
    paths = [path.resolve() for path in Path(folder).glob("*.wgsl") if not re.search(r"\bf64\b", path.read_text())]
    with tempfile.TemporaryDirectory() as translated:
        command = ["node", "--input-type=module", "--eval", TRANSLATE, translated, *paths]
        subprocess.run(command, cwd=HERE.parents[1] / ".venv/node", check=True)
        found = {path.stem: errors(path.read_text()) for path in sorted(Path(translated).iterdir())}
    refused = {name: messages for name, messages in found.items() if messages}
    for name, messages in refused.items():
        print(f"{name}: {messages[0]}")
    print(f"{len(found) - len(refused)} shaders pass the type check as Metal, and {len(refused)} fail")
    return bool(refused) or not found


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]) if len(sys.argv) == 2 else __doc__)
