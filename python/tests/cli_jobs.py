"""A small job for every subcommand and every kind of input, for tests that spoil the input or the output."""

import resource
import subprocess

from locations import EXAMPLES, PROGRAM

FILES = {path.name: path.read_bytes() for path in EXAMPLES.iterdir() if path.is_file()} | {
    "evidence.json": b'{"soil": "dry"}\n',
    "wanted.query": b"2 1 3\n",
    "cases.csv": b"soil,pump\ndry,working\nmoist,\n",
    "regions.txt": b"weather pump soil\nsoil fungus leaves\n",
    "syndromes.01": b"101\n011\n",
    "rounds.01": b"1000\n0000\n0110\n0000\n",
    "loads.csv": b"1\n0\n0\n2\n0\n1\n",
    "priors.txt": b"0.1 0.1 0.1 0.2 0.2 0.2 0.3\n",
    "changes.csv": b"shot,column,prior\n0,3,0.5\n4,1,0.25\n",
    "messages.txt": b"1011\n0100\n",
    "llrs.txt": b"3 -2 1.5 4 -1 2 2\n",
    "code.qc": b"6 3 7\n0 0 0 0 0 0\n0 1 2 3 4 5\n0 2 4 6 1 3\n",
    "formula.cnf": b"p cnf 3 2\n1 -2 0\n2 3 0\n",
    "graph.col": b"p edge 3 2\ne 1 2\ne 2 3\n",
}

# The file after @ is the one to spoil. The result goes to the file after the last word.
JOBS = {
    "infer": "infer @greenhouse.bif -o",
    "infer --evidence": "infer greenhouse.bif --evidence @evidence.json -o",
    "infer --query-file": "infer greenhouse.bif --task mmap --query-file @wanted.query -o",
    "infer --cases": "infer greenhouse.bif --cases @cases.csv -o",
    "infer --regions": "infer greenhouse.bif --method gbp --regions @regions.txt -o",
    "inspect": "inspect @greenhouse.bif -o",
    "inspect a matrix": "inspect @springs.mtx -o",
    "convert": "convert @greenhouse.bif --format uai",
    "decode --dem": "decode --dem @repetition.dem --in repetition.dets -o",
    "decode --in": "decode --dem repetition.dem --in @repetition.dets --out",
    "decode --stream": "decode --dem repetition.dem --in @rounds.01 --in-format 01 --stream --commits",
    "decode --code": "decode --code @hamming.mtx --syndromes syndromes.01 --priors 0.1 --format json -o",
    "decode --syndromes": "decode --code hamming.mtx --syndromes @syndromes.01 --priors 0.1 --format csv -o",
    "decode --priors": "decode --code hamming.mtx --syndromes syndromes.01 --priors @priors.txt -o",
    "decode changes": "decode --dem repetition.dem --in repetition.dets --prior-changes @changes.csv -o",
    "decode --err-out": "decode --dem @repetition.dem --in repetition.dets --confidence --err-out",
    "learn-priors": "learn-priors --dem @repetition.dem --in repetition.dets --steps 2 -o",
    "learn-priors --in": "learn-priors --dem repetition.dem --in @repetition.dets --steps 2 -o",
    "simulate": "simulate --dem @repetition.dem --frames 100 -o",
    "solve": "solve @springs.mtx --variances -o",
    "solve --rhs": "solve springs.mtx --rhs @loads.csv -o",
    "simulate --code": "simulate --code @code.qc --ebn0 1 --frames 100 -o",
    "simulate --resume": "simulate --dem repetition.dem --frames 200 --resume @rates.csv -o",
    "convert a code": "convert @code.qc",
    "encode": "encode --code @hamming.mtx --in messages.txt -o",
    "encode --in": "encode --code hamming.mtx --in @messages.txt -o",
    "decode LLRs": "decode --code hamming.mtx --in @llrs.txt --soft-out",
    "threshold": "threshold --code @code.qc --channel bec -o",
    "exit-chart": "exit-chart --code @code.qc --channel bec --p 0.3 -o",
    "sat": "sat @formula.cnf -o",
    "surveys": "surveys @formula.cnf -o",
    "color": "color @graph.col --colors 2 -o",
    "estimate": "estimate --matrix @sensing.csv --observations magnitudes.csv --method gamp -o",
    "estimate --observations": "estimate --matrix sensing.csv --observations @magnitudes.csv --tol 0.1 -o",
}
EARLIER_RUN = "simulate --dem repetition.dem --frames 100 -o rates.csv"
WITHOUT_INPUT = {"generate": "generate formula --variables 100 --alpha 4 -o"}


class Job:
    """The job's files in a folder of its own, with an old result that it is about to replace.

    `name` may also be a command line.
    """

    OLD = b"the old result\n"

    def __init__(self, name, folder):
        self.folder = folder
        self.words = (JOBS | WITHOUT_INPUT).get(name, name).split()
        for word in self.words:
            if (file := word.lstrip("@")) in FILES:
                (folder / file).write_bytes(FILES[file])
        self.input = folder / next((word[1:] for word in self.words if word.startswith("@")), "")
        if self.input.name == "rates.csv":
            subprocess.run([PROGRAM, *EARLIER_RUN.split()], cwd=folder, check=True)
        self.output = folder / (
            "result.alist" if self.words[0] == "convert" and "--format" not in self.words else "result"
        )
        self.output.write_bytes(self.OLD)

    def start(self, output=None, cap=10**9, file_size=resource.RLIM_INFINITY):
        """With 5 s of processor time and `cap` bytes of address space."""

        def set_limits():
            for kind, most in (("CPU", 5), ("AS", cap), ("FSIZE", file_size), ("CORE", 0)):
                resource.setrlimit(getattr(resource, f"RLIMIT_{kind}"), (most, most))

        words = [self.input.name if word.startswith("@") else word for word in self.words]
        return subprocess.Popen(
            [PROGRAM, *words, output or self.output.name, "--threads", "1"],
            cwd=self.folder,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.PIPE,
            preexec_fn=set_limits,
        )

    def refusal(self, **limits):
        """The message of a run that must exit with 2 and leave the folder as it was."""
        files = set(self.folder.iterdir())
        process = self.start(**limits)
        message = process.communicate()[1].decode()
        assert process.returncode == 2, message
        assert self.output.read_bytes() == self.OLD
        assert set(self.folder.iterdir()) == files
        return message

    def give(self, name, content):
        self.input = self.folder / name
        self.input.write_bytes(content)
        return self
