import re
from pathlib import Path

import pytest

DOCS = Path(__file__).parent.parent / "docs"


@pytest.mark.parametrize("page", ["exercises.md", "kernels.md", "sweeps.md"])
def test_the_examples_of_a_page_run_in_order(page, device, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    examples = re.findall(r"```python\n(.*?)```", (DOCS / page).read_text("utf-8"), re.S)
    assert examples
    exec(compile("\n".join(examples), page, "exec"), {})
