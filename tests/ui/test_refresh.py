import nbformat
import pytest

from gpulab.ui import refresh

CHART = """
import altair as alt, ipywidgets, pandas as pd
import gpulab.ui
display(ipywidgets.IntSlider())
alt.Chart(pd.DataFrame({"x": [1, 2]})).mark_bar().encode(x="x:O")
"""


@pytest.fixture
def write(tmp_path, monkeypatch, pytestconfig):
    monkeypatch.setenv("PYTHONPATH", str(pytestconfig.rootpath))

    def notebook_of(source):
        path = tmp_path / "lesson.ipynb"
        nbformat.write(nbformat.v4.new_notebook(cells=[nbformat.v4.new_code_cell(source)]), path)
        return path

    return notebook_of


def test_a_refreshed_notebook_has_its_chart_as_an_image_and_no_widgets(write):
    path = write(CHART)
    assert refresh.main([str(path)]) == 0
    notebook = nbformat.read(path, as_version=4)
    (output,) = notebook.cells[0].outputs
    assert output.data["image/svg+xml"].startswith("<svg")
    assert "widgets" not in notebook.metadata


def test_a_notebook_that_grows_too_large_or_shows_a_path_is_left_alone(write, capsys):
    path = write("import gpulab; print(gpulab.__file__, 'x' * 600_000)")
    before = path.read_bytes()
    assert refresh.main([str(path)]) == 1
    assert path.read_bytes() == before
    complaint = capsys.readouterr().err
    assert "more than 500,000" in complaint
    assert "local path" in complaint
