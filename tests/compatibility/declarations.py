"""What a set of headers declares, as clang reads them for each platform: a dict of facts."""

import json
import re
from dataclasses import dataclass

from support import ROOT, output_of

TARGETS = ["x86_64-linux-gnu", "i386-linux-gnu", "x86_64-w64-mingw32", "i686-w64-mingw32"]
# Limits may rise, and so may the counts that end enums.
MAY_RISE = re.compile(r"(TARE|PMU)_\w*MAX_|(PMU_ROLES|FLAWS)$")


@dataclass
class Headers:
    files: list[str]
    names: str  # a pattern for those that belong to the interface
    is_binary: bool  # or else programs are compiled afresh, and layouts may change


PUBLIC = Headers(["include/tare.h", "include/tare_profile.h", "include/tare_driver.h"],
                 r"(tare|TARE)(?!_VERSION$|_API$|_CALL$|\w*_H$)(_\w*[^_])?$", is_binary=True)
CORE = Headers(["src/pmu/pmu.h"],
               r"(pmu|PMU)_(?!H$|session\.(?!counts|is_calibrated|\w*interrupts|bts_overruns))",
               is_binary=False)
SHARED = Headers(
    ["src/count/ledger/ledger.h", "src/results/flaw/flaw.h", "src/count/ledger/timeline_page.h",
     "src/count/ledger/lifeline.h", "src/driver/protocol.h"],
    r"(chunk|record|bucket|octave|value_list|tally|tally_event|open_calls|timeline_(entry|page)"
    r"|lifeline_(variables|losses)|spare_file|driver_\w+)$"
    r"|(LEDGER|RECORD|LIST|TIMELINE|LIFELINE|SPARE|DRIVER|FLAW)_(?!H$|PROTOCOL_H$|POINTER$)",
    is_binary=True)


def plain_type(node, headers):
    text = node["type"]["qualType"].replace(" __attribute__((cdecl))", "").replace("_Bool", "bool")
    return text if headers.is_binary else re.sub(r"\[\d+\]", "[]", text)


def read_struct(node, headers, types, numbers):
    name = node["name"]
    fields = [inner for inner in node["inner"] if inner["kind"] == "FieldDecl" and "name" in inner]
    for field in fields:
        path = f"{name}.{field['name']}"
        if headers.is_binary or re.match(headers.names, path):
            types[f"field {path}"] = plain_type(field, headers)
        if headers.is_binary:
            numbers[f"offset {path}"] = f"__builtin_offsetof(struct {name}, {field['name']})"
    if headers.is_binary:
        may_grow = fields[0]["name"] == "size"
        numbers[f"size {name}" + " at least" * may_grow] = f"sizeof(struct {name})"


def add_constant(name, numbers):
    numbers[f"constant {name}" + " at least" * bool(MAY_RISE.match(name))] = name


def read_tree(nodes, headers, types, numbers):
    for node in nodes:
        kind, name = node.get("kind"), node.get("name", "")
        if kind in ("RecordDecl", "EnumDecl"):
            read_tree(node.get("inner", []), headers, types, numbers)
        if not re.match(headers.names, name):
            continue
        if kind == "RecordDecl" and node.get("completeDefinition"):
            read_struct(node, headers, types, numbers)
        elif kind == "EnumConstantDecl":
            add_constant(name, numbers)
        elif kind in ("FunctionDecl", "TypedefDecl") and node.get("storageClass") != "static":
            types[f"{kind[:-4].lower()} {name}"] = plain_type(node, headers)


def read_macros(text, headers, types, numbers):
    for name, parameters, body in re.findall(r"^#define (\w+)(\(.*?\))? ?(.*)", text, re.M):
        if not re.match(headers.names, name):
            continue
        if parameters:
            types[f"macro {name}"] = f"takes {len(re.findall(r'[^(),]+', parameters))}"
        elif '"' in body:
            types[f"constant {name}"] = body
        elif body:
            add_constant(name, numbers)


def read_for_target(headers, target, root, folder):
    source = folder / "declarations.c"
    includes = "".join(f'#include "{root / name}"\n' for name in headers.files)
    source.write_text(includes)
    clang = ["clang", f"--target={target}", "-ffreestanding", "-nostdlibinc",
             f"-I{root / 'include'}", f"-I{root / 'src'}", source]
    types, numbers = {}, {}
    tree = json.loads(output_of(*clang, "-fsyntax-only", "-Xclang", "-ast-dump=json"))
    read_tree(tree["inner"], headers, types, numbers)
    read_macros(output_of(*clang, "-E", "-dM"), headers, types, numbers)

    source.write_text(includes + "".join(
        f"long long fact{i} = (long long)({text});\n" for i, text in enumerate(numbers.values())))
    code = output_of(*clang, "-S", "-emit-llvm", "-o-")
    values = re.findall(r"^@fact\d+ = .* i64 (-?\d+)", code, re.M)
    assert len(values) == len(numbers)
    return types | dict(zip(numbers, values))


def read(headers, folder, root=ROOT):
    """Where platforms differ, a fact has a value for each of TARGETS, with " / " between them."""
    each = [read_for_target(headers, target, root, folder) for target in TARGETS]
    columns = {key: [facts.get(key, "absent") for facts in each] for key in each[0]}
    return {key: " / ".join(values if len(set(values)) > 1 else values[:1])
            for key, values in columns.items()}
