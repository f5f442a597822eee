"""Real programs give their native output and status, and are counted."""

from soft.program.harness import PROGRAMS, STRAINS, ProgramTest, sample_text
from support import need

PYTHON = """
import concurrent.futures, ctypes, hashlib, json, signal, subprocess, sys
signal.signal(signal.SIGUSR1, lambda *_: print("handled"))
signal.raise_signal(signal.SIGUSR1)
with concurrent.futures.ThreadPoolExecutor(4) as pool:
    print(list(pool.map(lambda n: hashlib.sha256(bytes(n)).hexdigest(), range(0, 9999, 999))))
print(json.dumps(ctypes.CDLL(None).abs(-3)), subprocess.check_output(["echo", "child"]))
print(sys.executable)
"""

JAVA = """
public class Hot {
    static int length(String text) {
        try { return text.length(); } catch (NullPointerException e) { return -1; }
    }
    public static void main(String[] arguments) {
        long sum = 0;
        for (int i = 0; i < 3000000; i++)
            sum += length(i % 100000 == 99999 ? null : Integer.toString(i));
        System.out.println(sum);
    }
}
"""


class RealPrograms(ProgramTest):
    def check(self, program: str, *arguments: str) -> None:
        self.assert_as_native([need(program), *arguments], stdin=sample_text(5000).encode())

    def test_gzip(self) -> None:
        self.check("gzip", "-9n")

    def test_zstd_with_threads(self) -> None:
        self.check("zstd", "-12", "-T2")

    def test_sort(self) -> None:
        self.check("sort", "-k2")

    def test_sqlite3(self) -> None:
        rows = "WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < 20000)"
        self.check("sqlite3", ":memory:", f"{rows} SELECT i % 7, avg(i) FROM n GROUP BY 1")

    def test_lua(self) -> None:
        script = "for line in io.lines() do print(pcall(error, line:upper()), math.sin(#line)) end"
        self.check("lua5.4", "-e", script)

    def test_python3(self) -> None:
        self.check("python3", "-c", PYTHON)

    def test_python3_under_strain(self) -> None:
        for flags in STRAINS:
            self.assert_as_native([need("python3"), "-Sc", "print(7 ** 777)"], *flags)

    def test_perl(self) -> None:
        self.check("perl", "-e", '$SIG{ALRM} = sub { print "woken"; exit }; alarm 1; 1 while 1')

    def test_shell_pipelines(self) -> None:
        self.check("sh", "-c", "tr ' ' '\\n' | sort | uniq -c | sort -rn | sed 5q; yes | head -1")

    def test_bash_jobs_and_traps(self) -> None:
        self.check("bash", "-c", "trap 'echo bye' EXIT; cat <(echo a) & wait; echo $(wc -l)")

    def test_gcc(self) -> None:
        self.write("a.c", '#include <stdio.h>\nint main(void) { puts("built"); }\n')
        self.check("sh", "-c", f"{need('gcc')} -O2 a.c && cksum a.out && ./a.out")

    def test_openssl(self) -> None:
        self.check("openssl", "dgst", "-sha256")
        self.check("openssl", "enc", "-aes-128-ctr", "-K", "1" * 32, "-iv", "2" * 32)

    def test_git(self) -> None:
        need("git")
        for role in ("AUTHOR", "COMMITTER"):
            for key, value in (("NAME", "A"), ("EMAIL", "a@b"), ("DATE", "1700000000 +0000")):
                self.environment[f"GIT_{role}_{key}"] = value
        steps = "git init -q && cat >f && git add f && git commit -qm m && git gc -q && git log -p"
        self.check("sh", "-c", f"rm -rf .git && {steps}")

    def test_node(self) -> None:
        loop = "let s = 0; for (let i = 0; i < 3e6; i++) s = (s + String(i).length) % 1009;"
        self.check("node", "-e", f"{loop} setTimeout(() => console.log(s), 1)")

    def test_java(self) -> None:
        self.write("Hot.java", JAVA)
        self.assertEqual(self.native([need("javac"), "Hot.java"]).status, 0)
        self.check("java", "-cp", ".", "Hot")

    def test_a_program_that_uses_libtare(self) -> None:
        # 100 passes of 256 inner branches and an outer one, a call and a return.
        run = self.assert_as_native([PROGRAMS / "regions", "half_of_l1", "stores,branches"])
        self.assertIn(f"branches {100 * 257 + 2} exact".encode(), run.stdout)
