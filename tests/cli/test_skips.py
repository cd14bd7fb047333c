"""The guard against tests that stop running unnoticed."""
import re
import sys

from conftest import ROOT


def test_only_a_listed_skip_passes_in_ci(lab):
    (lab.dir / "conftest.py").write_text((ROOT / "tests/conftest.py").read_text())
    (lab.dir / "test_module.py").write_text(
        "import pytest\npytest.skip('all of it', allow_module_level=True)")
    (lab.dir / "test_cache.py").write_text("""import pytest
def test_listed(): pytest.skip("a clone is made in one step")
def test_listed_for_another_file(): pytest.skip("the file system keeps no birth times")
def test_unlisted(): pytest.skip("gcc is not installed")
@pytest.mark.skipif(True, reason="marked")
def test_marked(): pass
@pytest.mark.xfail
def test_known_to_fail(): assert False
""")
    done = lab.run(sys.executable, "-m", "pytest", "--strict-skips", "-rfEs", "--tb=no",
                   "--continue-on-collection-errors", check=False,
                   env={"PYTHONPATH": str(ROOT / "tests"), "PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1"})
    assert done.returncode == 1 and "1 skipped" in done.stdout
    assert set(re.findall(r"(?m)^(?:FAILED|ERROR) (?:\S+::)?(\S+)", done.stdout)) == {
        "test_module.py", "test_listed_for_another_file", "test_unlisted", "test_marked",
        "test_known_to_fail"}
