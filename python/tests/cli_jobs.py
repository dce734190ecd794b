"""A small job for every subcommand and every kind of input, for tests that spoil the input or the output."""

import os
import resource
import subprocess
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
PROGRAM = os.environ.get("CAVITY_PROGRAM", ROOT / "build" / "cavity")

FILES = {path.name: path.read_bytes() for path in (ROOT / "examples").iterdir() if path.is_file()} | {
    "evidence.json": b'{"soil": "dry"}\n',
    "cases.csv": b"soil,pump\ndry,working\nmoist,\n",
    "regions.txt": b"weather pump soil\nsoil fungus leaves\n",
    "syndromes.01": b"101\n011\n",
    "loads.csv": b"1\n0\n0\n2\n0\n1\n",
    "priors.txt": b"0.1 0.1 0.1 0.2 0.2 0.2 0.3\n",
}

# The file after @ is the one to spoil. The result goes to the file after the last word.
JOBS = {
    "infer": "infer @greenhouse.bif -o",
    "infer --evidence": "infer greenhouse.bif --evidence @evidence.json -o",
    "infer --cases": "infer greenhouse.bif --cases @cases.csv -o",
    "infer --regions": "infer greenhouse.bif --method gbp --regions @regions.txt -o",
    "inspect": "inspect @greenhouse.bif -o",
    "inspect a matrix": "inspect @springs.mtx -o",
    "convert": "convert @greenhouse.bif --format uai",
    "decode --dem": "decode --dem @repetition.dem --in repetition.dets -o",
    "decode --in": "decode --dem repetition.dem --in @repetition.dets --out",
    "decode --code": "decode --code @hamming.mtx --syndromes syndromes.01 --priors 0.1 --format json -o",
    "decode --syndromes": "decode --code hamming.mtx --syndromes @syndromes.01 --priors 0.1 --format csv -o",
    "decode --priors": "decode --code hamming.mtx --syndromes syndromes.01 --priors @priors.txt -o",
    "simulate": "simulate --dem @repetition.dem --frames 100 -o",
    "solve": "solve @springs.mtx --variances -o",
    "solve --rhs": "solve springs.mtx --rhs @loads.csv -o",
    "estimate": "estimate --matrix @sensing.csv --observations magnitudes.csv --method gamp -o",
    "estimate --observations": "estimate --matrix sensing.csv --observations @magnitudes.csv --tol 0.1 -o",
}


class Job:
    """The job's files in a folder of its own, with an old result that it is about to replace."""

    OLD = b"the old result\n"

    def __init__(self, name, folder):
        self.folder = folder
        self.words = JOBS[name].split()
        for word in self.words:
            if (file := word.lstrip("@")) in FILES:
                (folder / file).write_bytes(FILES[file])
        self.input = folder / next(word[1:] for word in self.words if word.startswith("@"))
        self.output = folder / "result"
        self.output.write_bytes(self.OLD)

    def start(self, *more, output="result", cap=10**9, file_size=resource.RLIM_INFINITY):
        """With 5 s of processor time and `cap` bytes of address space."""

        def set_limits():
            for kind, most in (("CPU", 5), ("AS", cap), ("FSIZE", file_size), ("CORE", 0)):
                resource.setrlimit(getattr(resource, f"RLIMIT_{kind}"), (most, most))

        words = [self.input.name if word.startswith("@") else word for word in self.words]
        return subprocess.Popen(
            [PROGRAM, *words, output, "--threads", "1", *more],
            cwd=self.folder,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.PIPE,
            preexec_fn=set_limits,
        )

    def refusal(self, *more, **limits):
        """The message of a run that must exit with 2 and leave the folder as it was."""
        files = set(self.folder.iterdir())
        process = self.start(*more, **limits)
        message = process.communicate()[1].decode()
        assert process.returncode == 2, message
        assert self.output.read_bytes() == self.OLD
        assert set(self.folder.iterdir()) == files
        return message

    def give(self, name, content):
        self.input = self.folder / name
        self.input.write_bytes(content)
        return self
