"""Which modules stand for a project."""

from daps.project import Project


def test_a_partly_built_library_is_imported_without_the_tools_beside_it(tmp_path):
    built = tmp_path / ".lake/build/lib/lean"
    for module in ("Lib/Basic", "Lib/More", "Cache/Lean", "Cache/Main"):
        for path in (tmp_path / f"{module}.lean", built / f"{module}.olean"):
            path.parent.mkdir(parents=True, exist_ok=True)
            path.touch()
    project = Project(tmp_path, True, (str(built),), (str(tmp_path),))
    assert sorted(project.libraries()) == ["Cache.Lean", "Lib.Basic", "Lib.More"]
    (tmp_path / "Lib.lean").touch()
    assert sorted(project.libraries()) == ["Lib.Basic", "Lib.More"]
    (built / "Lib.olean").touch()
    assert project.libraries() == ["Lib"]
