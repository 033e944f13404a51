import re


def test_the_examples_run_in_order(device, request):
    manual = (request.config.rootpath / "docs" / "shuffle.md").read_text(encoding="utf-8")
    examples = re.findall(r"```python\n(.*?)```", manual, re.DOTALL)
    assert len(examples) >= 2
    exec(compile("\n".join(examples), "shuffle.md", "exec"), {})
