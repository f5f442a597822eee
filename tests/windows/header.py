"""What tare.h and tare_driver.h declare, and the function of tare_profile.h that is everywhere."""

import re

from support import ROOT

INCLUDE = ROOT / "include"
TEXT = "".join((INCLUDE / name).read_text() for name in ("tare.h", "tare_driver.h"))
TEXT = re.sub(r"/\*.*?\*/", "", TEXT, flags=re.S)
TEXT = TEXT.replace("TARE_CALL ", "") + "\nTARE_API void tare_frame(void);\n"


def split_declaration(text):
    """The type and the name."""
    if pointer := re.match(r"\s*void\s*\(\*(\w+)\)", text):
        return "tare_procedure", pointer[1]
    kind, name = re.fullmatch(r"\s*(.*?)(\w+)\s*", text, re.S).groups()
    return "".join(kind.replace("const", "").split()), name


VERSION = re.search(r'#define TARE_VERSION "(.*)"', TEXT)[1]
CONSTANTS = re.findall(r"^#define (TARE_\w+) +(?:\(?-?\d|INT64_MIN|UINT64_MAX)", TEXT, re.M)
STRUCTS = {
    name: [split_declaration(field) for field in body.split(";")[:-1]]
    for name, body in re.findall(r"typedef struct (\w+) \{(.*?)\}", TEXT, re.S)
}
# For each, the type of its result and its parameters.
FUNCTIONS = {
    split_declaration(head)[1]: (
        split_declaration(head)[0],
        [] if parameters == "void" else [split_declaration(p) for p in parameters.split(",")],
    )
    for head, parameters in re.findall(r"^TARE_API ([^(]*)\((.*?)\);", TEXT, re.M | re.S)
}

PASCAL_TYPES = {
    "int32_t": "Int32",
    "uint32_t": "UInt32",
    "int64_t": "Int64",
    "uint64_t": "UInt64",
    "double": "Double",
    "char*": "PAnsiChar",
    "char**": "PPAnsiChar",
    "void*": "Pointer",
}


def pascal_type(kind):
    if kind in PASCAL_TYPES or not kind.endswith("*"):
        return PASCAL_TYPES.get(kind, kind)
    return "P" + pascal_type(kind[:-1])


def masm_field(name):
    """These are MASM's own words."""
    return name + "_" if name in ("size", "name", "low", "high") else name


def pascal_field(name):
    return "&to" if name == "to" else name
