import subprocess
import sys
from pathlib import Path

import pytest
import sinter
import stim

import cavity

# Without a decoder, about one shot in five ends with the observable flipped.
CIRCUIT = stim.Circuit.generated(
    "surface_code:rotated_memory_x", distance=5, rounds=5, after_clifford_depolarization=0.005
)


def test_collect_with_two_workers():
    decoders = cavity.sinter.decoders() | {"tuned": cavity.sinter.Decoder("bp-osd", osd_order=4)}
    stats = sinter.collect(
        num_workers=2,
        tasks=[sinter.Task(circuit=CIRCUIT)],
        decoders=list(decoders),
        custom_decoders=decoders,
        max_shots=500,
    )
    assert {stat.decoder for stat in stats} == {
        "cavity",
        "cavity-stream",
        "cavity-relay",
        "cavity-bp-osd",
        "cavity-bp-lsd",
        "tuned",
    }
    assert all(stat.shots == 500 and stat.errors < 20 for stat in stats)


def test_the_command_line(tmp_path):
    CIRCUIT.to_file(tmp_path / "circuit.stim")
    arguments = (
        "collect --circuits circuit.stim --processes 2 --max_shots 500 --max_errors 500 --quiet "
        "--decoders cavity --custom_decoders_module_function cavity.sinter:decoders "
        "--save_resume_filepath stats.csv"
    )
    subprocess.run([Path(sys.executable).with_name("sinter"), *arguments.split()], cwd=tmp_path, check=True)
    (stat,) = sinter.read_stats_from_csv_files(tmp_path / "stats.csv")
    assert stat.shots == 500
    assert stat.errors < 20


def test_a_bad_option_fails_before_any_worker_starts():
    with pytest.raises(ValueError, match="option of bp-osd"):
        cavity.sinter.Decoder(osd_order=4)
