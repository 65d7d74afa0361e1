"""The compiled templates on disk."""

import jinja2
import pytest

from wgpool._shaders.template_cache import TemplateCache


def rendered(source, monkeypatch):
    """As a new process would. It also says whether the template had to be compiled."""
    environment = jinja2.Environment(loader=jinja2.DictLoader({"one": source}), bytecode_cache=TemplateCache())
    compiled, compile_ = [], environment.compile
    monkeypatch.setattr(environment, "compile", lambda *args: compiled.append(args) or compile_(*args))
    return environment.get_template("one").render(n=2), bool(compiled)


def test_a_template_is_compiled_once_until_it_changes(tmp_path, monkeypatch):
    monkeypatch.setenv("WGPOOL_CACHE_DIR", str(tmp_path / "new"))
    found = [rendered(source, monkeypatch) for source in ("a {{ n }}", "a {{ n }}", "b {{ n }}")]
    assert found == [("a 2", True), ("a 2", False), ("b 2", True)]


@pytest.mark.parametrize("damage", [lambda x: b"", lambda x: x[:-9], lambda x: x.replace(b"right", b"wrong")])
def test_a_damaged_file_is_replaced(tmp_path, monkeypatch, damage):
    monkeypatch.setenv("WGPOOL_CACHE_DIR", str(tmp_path))
    rendered("right", monkeypatch)
    (path,) = tmp_path.iterdir()
    path.write_bytes(damage(path.read_bytes()))
    assert [rendered("right", monkeypatch) for _ in range(2)] == [("right", True), ("right", False)]


def test_a_folder_that_cannot_be_written_only_costs_time(tmp_path, monkeypatch):
    (tmp_path / "file").touch()
    monkeypatch.setenv("WGPOOL_CACHE_DIR", str(tmp_path / "file" / "folder"))
    assert [rendered("{{ n }}", monkeypatch) for _ in range(2)] == [("2", True)] * 2
