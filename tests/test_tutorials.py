"""The tutorials and the Python interface, in one real Jupyter kernel."""

import re
from pathlib import Path

import jupytext
import nbformat
import pytest
from nbclient import NotebookClient

# The tutorial that needs PyTorch runs with the tests of `photelm.nn`.
TUTORIALS = sorted(Path(__file__).parents[1].glob("docs/tutorials/*.py"))
TUTORIALS = [path for path in TUTORIALS if path.stem != "in_a_network"]
INTERFACE = [
    "import numpy as np\nimport photelm\nimage = np.eye(28)",
    'result = photelm.run("digits", rig="free-space", n_features=256)\nresult',
    'result.metrics["accuracy"]',
    'result.save("out")',
    'photelm.Result.load("out")',
    'planes = photelm.Rig.load("fiber").trace(image)\nplanes',
    'photelm.PhotonicClassifier(rig="fiber", n_features=20)',
]


@pytest.fixture(scope="module")
def cells(tmp_path_factory):
    """The executed code cells of each tutorial, by its name. A cell that raises an error fails every test."""
    parts = {path.stem: jupytext.read(path).cells for path in TUTORIALS}
    parts["interface"] = [nbformat.v4.new_code_cell(source) for source in INTERFACE]
    notebook = nbformat.v4.new_notebook()
    for name, part in parts.items():
        notebook.cells.append(nbformat.v4.new_code_cell("%reset -f"))  # each tutorial must stand alone
        for cell in part:
            cell.metadata["part"] = name
            notebook.cells.append(cell)
    folder = tmp_path_factory.mktemp("notebook")
    NotebookClient(notebook, kernel_name="python3", timeout=300, resources={"metadata": {"path": folder}}).execute()
    code = [cell for cell in notebook.cells if cell.cell_type == "code"]
    return {name: [cell for cell in code if cell.metadata.get("part") == name] for name in parts}


def cell_ending(cells, part, last_line):
    (cell,) = [cell for cell in cells[part] if cell.source.splitlines()[-1].startswith(last_line)][:1]
    return cell


def shown(cells, part, last_line):
    """The value of the first cell whose last line starts so, in each form that it offers."""
    (value,) = [out.data for out in cell_ending(cells, part, last_line).outputs if out.output_type == "execute_result"]
    return value


def number(cells, part, last_line):
    return float(shown(cells, part, last_line)["text/plain"].removeprefix("np.float64(").removesuffix(")"))


def test_each_repr_is_short_and_nothing_warns(cells):
    assert len(cells) == 5
    for part in cells.values():
        outputs = [(cell.source, out) for cell in part for out in cell.outputs]
        assert any("data" in out for _, out in outputs)
        for source, out in outputs:
            assert out.get("name") != "stderr", (source, out.text)
            assert len(out.get("data", {}).get("text/plain", "")) < 1500, source


@pytest.mark.parametrize(
    ("part", "last_line", "tag"),
    [
        ("first_rig", "rig", "<img"),
        ("first_rig", "planes", "<img"),
        ("first_rig", "result", "<table"),
        ("own_data", "result.model", "<table"),
        ("own_element", "rig", "<img"),
        ("own_element", "photelm.sweep", "<table"),
        ("to_the_bench", "photelm.check", "<table"),
        ("to_the_bench", "twin", "<table"),
        ("to_the_bench", "measured", "<table"),
        ("interface", "photelm.Result.load", "<table"),
        ("interface", "planes", "<img"),
    ],
)
def test_results_rigs_models_and_traces_show_themselves(cells, part, last_line, tag):
    assert tag in shown(cells, part, last_line)["text/html"]


def test_a_figure_shows_as_a_picture(cells):
    assert shown(cells, "first_rig", "result.figures").keys() & {"image/png", "image/svg+xml"}


def test_a_loaded_result_shows_what_was_saved(cells):
    assert shown(cells, "interface", "photelm.Result.load") == shown(cells, "interface", "result")


def test_the_progress_bar_is_drawn_and_then_wiped(cells):
    printed = "".join(out.get("text", "") for out in cell_ending(cells, "interface", "result").outputs)
    assert re.search(r"\d+%\|.*\|.* left", printed)
    assert not printed.rstrip("\r\n").rpartition("\r")[2].strip()


def test_the_tutorials_come_out_as_their_text_says(cells):
    assert 0.95 < number(cells, "first_rig", "result.metrics") < 1
    assert "sample_id" in shown(cells, "own_data", "result")["text/html"]
    assert 0.85 < number(cells, "to_the_bench", "simulated.metrics") <= 1
    assert 0.75 <= number(cells, "to_the_bench", "(predictions") <= 1
    printed = cell_ending(cells, "to_the_bench", "    print(refusal)").outputs
    assert "does not match the model" in "".join(out.get("text", "") for out in printed)
