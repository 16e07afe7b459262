"""Writes a compilation database in which the sources of a folder are one file.

    join_sources.py BUILD OUTPUT

clang-tidy spends most of a file's time on MLIR's precompiled header, and so reads it
once for each folder. Names that are local to a file must then differ within a folder.
"""

import json
import sys
from collections import defaultdict
from pathlib import Path


def main() -> None:
    build, output = map(Path, sys.argv[1:])
    groups: dict[tuple[str, Path], list[str]] = defaultdict(list)
    for entry in json.loads((build / "compile_commands.json").read_text()):
        file, flags = Path(entry["file"]), entry["command"].partition(" -o ")[0]
        has_mlir = "KxPrecompiled" in flags and not file.is_relative_to(build)
        groups[flags, file.parent if has_mlir else file].append(str(file))

    output.mkdir(exist_ok=True)
    entries = []
    for at, ((flags, place), files) in enumerate(groups.items()):
        source = files[0]
        if len(files) > 1:
            source = str(output / f"{place.name}{at}.cpp")
            lines = [f'#include "{each}" // NOLINT\n' for each in files]
            Path(source).write_text("".join(lines))
        command = f"{flags} -c {source}"
        entries.append({"directory": str(build), "file": source, "command": command})
    (output / "compile_commands.json").write_text(json.dumps(entries))


if __name__ == "__main__":
    main()
