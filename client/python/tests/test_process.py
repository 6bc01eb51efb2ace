"""plume.Model in a process, a terminal and a notebook of its own."""

import os
import pty
import signal
import subprocess
import sys
from pathlib import Path

import nbclient
import nbformat
import pytest
from support import DATA, ROOT, TINY

START = f"import plume; model = plume.Model({TINY!r}); long = 'MKTAYIAKQR' * 100\n"
# However fast the machine, these are enough to show a bar.
SLOWLY = "import time; model.embed(time.sleep(0.05) or long * 10 for _ in range(30))\n"


def python(code, **options):
    return subprocess.Popen(
        [sys.executable, "-u", "-c", code], stdout=subprocess.PIPE, text=True, **options
    )


def output_of(code):
    return subprocess.check_output([sys.executable, "-c", code], text=True, timeout=60)


@pytest.mark.parametrize(
    "endless",
    [
        "model.log_probabilities([long] * 100_000)",
        f"model.fit_labels('{DATA}/release_1/labels.csv', 'head', epochs=10**6, patience=10**6)",
    ],
)
def test_ctrl_c_ends_the_work_and_leaves_the_model_usable(endless, tmp_path):
    # The timer's thread could not print if the call held the GIL.
    code = f"""{START}
import threading
threading.Timer(0.3, print, ["busy"]).start()
try:
    {endless}
except KeyboardInterrupt:
    print(model.embed("MKT").shape)
"""
    with python(code, cwd=tmp_path, stderr=subprocess.DEVNULL) as process:
        assert process.stdout.readline() == "busy\n"
        process.send_signal(signal.SIGINT)
        assert process.communicate(timeout=60)[0] == "(48,)\n"
    assert process.returncode == 0 and not list(tmp_path.iterdir())


def test_python_exits_cleanly_with_work_in_progress():
    code = f"""{START}
import itertools, threading
stream = model.stream(itertools.repeat(long))
threading.Thread(target=model.log_probabilities, args=[[long] * 100_000], daemon=True).start()
print(next(stream)[0])
"""
    assert output_of(code) == "0\n"


def test_after_a_fork_the_old_model_says_so_and_a_new_one_works():
    code = f"""{START}
import os, sys
if os.fork() == 0:
    try:
        model.embed("MKT")
    except RuntimeError as error:
        print(error)
    model = plume.Model({TINY!r})
else:
    assert os.wait()[1] == 0
print(model.embed("MKT").shape)
"""
    said, *shapes = output_of(code).splitlines()
    assert "before a fork" in said and shapes == ["(48,)", "(48,)"]


@pytest.mark.parametrize("order", [1, -1])
def test_works_beside_libraries_whose_symbols_are_global(order):
    steps = [
        "import grpc, h5py, pandas, ssl; h5py.File('a', 'w', driver='core', backing_store=False)",
        START + "model.contacts(long)._repr_png_()",
    ][::order]
    code = ["import os, sys; sys.setdlopenflags(os.RTLD_NOW | os.RTLD_GLOBAL)", *steps]
    assert output_of("\n".join([*code, "print(model.embed('MKT').shape)"])) == "(48,)\n"


def test_a_bar_is_drawn_only_on_a_terminal():
    screen, terminal = pty.openpty()
    with python(
        "import warnings; warnings.simplefilter('ignore')\n" + START + SLOWLY, stderr=terminal
    ):
        pass
    drawn = os.read(screen, 1 << 16).decode()
    assert " proteins, " in drawn and drawn.endswith(" \r")
    with python(START + SLOWLY, stderr=subprocess.PIPE) as piped:
        assert " proteins, " not in piped.communicate()[1]


def test_a_notebook_gets_a_bar_and_pictures():
    cells = [START + SLOWLY, "model.contacts(long)", "model.score('MKTAY')"]
    notebook = nbformat.v4.new_notebook(cells=list(map(nbformat.v4.new_code_cell, cells)))
    bar, *pictures = (cell.outputs for cell in nbclient.execute(notebook).cells)
    assert " proteins, " in "".join(each.get("text", "") for each in bar)
    assert all(outputs[0].data["image/png"].startswith("iVBOR") for outputs in pictures)


def test_the_wheels_command_is_the_program():
    command = [
        Path(sys.executable).with_name("plume"),
        "embed",
        ROOT / "docs/examples/proteins.fasta",
        "-m",
        TINY,
    ]
    assert subprocess.check_output(command) == subprocess.check_output(
        [ROOT / "bazel-bin/client/plume", *command[1:]]
    )
