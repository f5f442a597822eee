"""tare.inc and tare.pas agree with the header, and their examples count exactly."""

import re
import struct
from pathlib import Path

from support import BUILD, ROOT, Case, need, output_of, run, wine
from windows import header, pascal

BINDINGS = ROOT / "bindings"
COUNTS = "empty region: 0 instructions, 0 branches (exact)\n"
COUNTS += "loop: 2001 instructions, 1000 branches (exact)\n"
CHAIN = r"imul chain: [1-9][\d.]+ ns, [1-9]\d{3} cycles \((estimated|measured)\)\n\Z"
FIELDS = [(name, field) for name, fields in header.STRUCTS.items() for _, field in fields]


class Binding(Case):
    def numbers_in(self, unit, count):
        """The 64-bit numbers that an object file's data starts with."""
        run("objcopy", "-O", "binary", "-j", ".data", unit, self.folder / "data")
        return list(struct.unpack_from(f"<{count}q", (self.folder / "data").read_bytes()))

    def layout_in_c(self, compiler):
        """Every constant, then each struct's size, then each field's offset."""
        items = header.CONSTANTS + [f"sizeof({name})" for name in header.STRUCTS]
        items += [f"offsetof({name}, {field})" for name, field in FIELDS]
        text = "#include <stddef.h>\n#include <tare_driver.h>\n"
        text += f"int64_t all[] = {{{', '.join(items)}}};\n"
        run(compiler, f"-I{header.INCLUDE}", "-c", self.write("c.c", text), "-o", self.folder / "c.o")
        return self.numbers_in(self.folder / "c.o", len(items))

    def output_of(self, bits, program):
        if bits:
            return wine.run(bits, program, env={"TARE_OPTIONS": "backend=step"}).stdout
        return output_of(program, env={"LD_LIBRARY_PATH": BUILD, "TARE_OPTIONS": "backend=soft"})

    def check_example(self, bits, program):
        output = self.output_of(bits, program)
        self.assertEqual(output[: len(COUNTS)], COUNTS)
        self.assertRegex(output, CHAIN)
        return output


class Masm(Binding):
    def assemble(self, bits, source):
        masm = need("llvm-ml-14", "llvm-ml")
        wine.require(bits)
        run(masm, f"-m{bits}", f"/I{BINDINGS}", "/c", "/Fo", self.folder / "a.obj", source)
        return self.folder / "a.obj"

    def check_layout(self, bits):
        items = header.CONSTANTS + [f"after_{name} - a_{name}" for name in header.STRUCTS]
        items += [f"{name}.{header.masm_field(field)}" for name, field in FIELDS]
        lines = [
            "DWORD 0, TARE_NO_VALUE_HIGH" if item == "TARE_NO_VALUE" else f"QWORD {item}"
            for item in items
        ]
        lines += [f"a_{name} {name} <>\nafter_{name} BYTE 0" for name in header.STRUCTS]
        source = self.write("a.asm", "\n".join(["INCLUDE tare.inc", ".data", *lines, "END\n"]))
        found = self.numbers_in(self.assemble(bits, source), len(items))
        self.assertEqual(
            dict(zip(items, found)), dict(zip(items, self.layout_in_c(wine.COMPILERS[bits])))
        )

    def check_its_example(self, bits):
        unit = self.assemble(bits, BINDINGS / f"examples/example{bits}.asm")
        program = self.folder / "example.exe"
        run(wine.COMPILERS[bits], unit, wine.folder(bits) / "tare.lib", "-o", program)
        self.check_example(bits, program)

    def test_functions_are_the_headers(self):
        text = (BINDINGS / "tare.inc").read_text()
        wide = {"int64_t": ":QWORD", "uint64_t": ":QWORD", "double": ":REAL8"}
        expected = {
            name: ", ".join(wide.get(kind, ":DWORD") for kind, _ in parameters)
            for name, (_, parameters) in header.FUNCTIONS.items()
        }
        self.assertEqual(dict(re.findall(r"^TARE_FUNCTION (\w+), <(.*)>", text, re.M)), expected)
        self.assertIn(f'TEXTEQU <"{header.VERSION}">', text)

    def test_x64(self):
        self.check_layout(64)
        self.check_its_example(64)

    def test_x86(self):
        self.check_layout(32)
        self.check_its_example(32)


class Pascal(Binding):
    def check_layout(self, bits):
        items = header.CONSTANTS + [f"SizeOf({name})" for name in header.STRUCTS]
        items += [f"PtrUInt(@P{name}(nil)^.{header.pascal_field(field)})" for name, field in FIELDS]
        lines = "".join(f"WriteLn(Int64({item}));\n" for item in items)
        source = self.write("layout.pas", f"uses tare;\nbegin\n{lines}end.\n")
        found = map(int, self.output_of(bits, pascal.build(source, self.folder, bits)).split())
        expected = self.layout_in_c(wine.COMPILERS.get(bits, "cc"))
        self.assertEqual(dict(zip(items, found)), dict(zip(items, expected)))

    def check_all(self, bits):
        self.check_layout(bits)
        for level in ("-O-", "-O2"):
            program = pascal.build(BINDINGS / "examples/example.pas", self.folder, bits, [level])
            output = self.check_example(bits, program)
            self.assertRegex(output, r"\ninstructions: [1-9]\d+ \(exact")
            for title in ("cycles", "reference cycles", "LLC misses", "branch misses"):
                self.assertRegex(output, rf"\n{title}: not counted: .*PMU")

    def check_on_windows(self, bits):
        wine.require(bits)
        self.check_all(bits)
        program = pascal.build(Path(__file__).with_name("exceptions.pas"), self.folder, bits)
        output = self.output_of(bits, program)
        self.assertRegex(output, r"\A.*invalid.*unwinding after a fault.*\n\d+\n\d+\n\Z")
        shorter, longer = map(int, output.split()[-2:])
        self.assertEqual(longer - shorter, 200)
        program = pascal.build(Path(__file__).with_name("watch.pas"), self.folder, bits)
        self.assertRegex(self.output_of(bits, program),
                         r"\A-1 the capacity cannot be 2000000;.*\n-4 .* need tare.sys.*\n\Z")

    def test_declarations_are_the_headers(self):
        text = " ".join((BINDINGS / "tare.pas").read_text().split())
        pattern = r"(?:function|procedure) (tare_\w+)(?:\((.*?)\))?(?:: (\w+))?; cdecl; external"
        found = {
            name: (result, re.findall(r": (\w+)", parameters))
            for name, parameters, result in re.findall(pattern, text)
        }
        expected = {
            name: (
                "" if result == "void" else header.pascal_type(result),
                [header.pascal_type(kind) for kind, _ in parameters],
            )
            for name, (result, parameters) in header.FUNCTIONS.items()
        }
        self.assertEqual(found, expected)
        for name, fields in header.STRUCTS.items():
            body = " ".join(f"{header.pascal_field(field)}: {header.pascal_type(kind)};"
                            for kind, field in fields)
            self.assertIn(f"{name} = record {body} end;", text)
        self.assertIn(f"TARE_VERSION_TEXT = '{header.VERSION}'", text)

    def test_linux(self):
        self.check_all(None)

    def test_x64(self):
        self.check_on_windows(64)

    def test_x86(self):
        self.check_on_windows(32)
