import pytest

import gpulab
from gpulab import ui
from gpulab.ui.listing import Listing


def test_a_function_comes_whole_with_its_comment_and_its_true_line(pytestconfig):
    listing = ui.source("primitives/scan.cu", "scan_tiles")
    lines = (pytestconfig.rootpath / "gpulab/primitives/scan.cu").read_text().splitlines()
    shown = listing.text.splitlines()
    assert lines[listing.first_line - 1 :][: len(shown)] == shown
    assert shown[0].startswith("//")
    assert shown[-1] == "}"
    assert "add_tile_offsets" not in listing.text


def test_a_struct_comes_with_its_template_line():
    text = ui.source("primitives/groups.cuh", "Prefix").text
    assert text.startswith("template <class T>\nstruct Prefix {")
    assert text.endswith("\n};")


def test_source_text_stays_text_in_html():
    page = Listing("<b>.cu", 1, '// <script>alert("x")</script>')._repr_html_()
    assert "<script>" not in page
    assert "<b>" not in page


@pytest.mark.parametrize("request_", [("../pyproject.toml",), ("primitives/scan.cu", "nothing")])
def test_what_does_not_exist_is_refused(request_):
    with pytest.raises(gpulab.ArgumentError):
        ui.source(*request_)
