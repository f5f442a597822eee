"""What each library of a build exports: a dict of facts."""

import re

from support import BUILD, output_of

LIBRARIES = ["libtare.so", "libtare.a", "linux32/libtare.so", "linux32/libtare.a",
             "win64/tare.dll", "win32/tare.dll"]


def read(library):
    path = BUILD / library
    if path.suffix == ".dll":
        table = output_of("objdump", "-p", path).split("[Ordinal/Name Pointer] Table")[1]
        table = table.split("\n\n")[0]
        return {f"{library} {name}": "exported" for name in re.findall(r"(\S+)$", table, re.M)}
    if path.suffix == ".a":
        names = re.findall(r"^(\S+) T ", output_of("nm", "-P", "--extern-only", path), re.M)
        return {f"{library} {name}": "exported" for name in names}
    # An old version of a name may stay beside a new one, so the version is part of the key.
    names = re.findall(r"^(\w+)@+(\S+) [Ti] ",
                       output_of("nm", "-PD", "--with-symbol-versions", path), re.M)
    soname = re.search(r"soname: \[(.*)\]", output_of("readelf", "-d", path))[1]
    return {f"{library} soname": soname} | {
        f"{library} {name}@{version}": "exported" for name, version in names}
