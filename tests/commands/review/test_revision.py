import pytest

from placeproof.errors import InputError
from placeproof.files import git as revision
from support import run, write
from support.git import commit, git


@pytest.fixture
def repository(tmp_path):
    return commit(write(tmp_path / "repo" / "values.yaml", "old").parent)


def exported(folder, name="HEAD"):
    return revision.exported(revision.resolve(name, folder))


def everything(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def test_the_repository_is_only_read(repository):
    git(repository, "config", "core.splitIndex", "true")
    write(repository / "values.yaml", "staged")
    git(repository, "add", "values.yaml")
    write(repository / "values.yaml", "unstaged")
    write(repository / "untracked.yaml", "new")
    write(repository / ".git/hooks/post-index-change", f"#!/bin/sh\ntouch {repository}/hooked").chmod(0o755)
    before = everything(repository)
    with exported(repository) as export:
        assert export.then(repository / "values.yaml").read_text() == "old"
        assert not export.then(repository / "untracked.yaml").exists()
    assert everything(repository) == before
    assert not export.top.exists()


def test_files_that_an_archive_or_a_sparse_checkout_would_leave_out(repository):
    write(repository / ".gitattributes", "values.yaml export-ignore")
    write(repository / "far" / "nodes.yaml", "far")
    commit(repository)
    git(repository, "sparse-checkout", "set", "near")
    with exported(repository) as export:
        assert export.then(repository / "values.yaml").read_text() == "old"
        assert export.then(repository / "far/nodes.yaml").read_text() == "far"


def test_links_and_absolute_paths_lead_to_the_old_file(repository):
    (repository / "relative.yaml").symlink_to("values.yaml")
    (repository / "absolute.yaml").symlink_to(repository / "values.yaml")
    write(repository / "a.policy.yaml", str(repository / "values.yaml"))
    commit(repository)
    write(repository / "values.yaml", "new")
    with exported(repository) as export:
        for name in ("relative.yaml", "absolute.yaml"):
            assert export.then(repository / name).read_text() == "old"
        named = export.then(repository / "a.policy.yaml").read_text()
        assert (named, export.named(named)) == (str(export.then(repository / "values.yaml")), "values.yaml")


def test_what_git_does_not_track_is_taken_as_it_is(repository):
    write(repository / ".gitignore", "charts/")
    commit(repository)
    files = [
        write(repository / "charts" / "dependency.yaml", "a"),
        write(repository.parent / "dump.yaml", "a"),
    ]
    with exported(repository) as export:
        assert [export.then(path).read_text() for path in files] == ["a", "a"]
    assert all(path.exists() for path in files)


def test_a_submodule_is_taken_at_its_pinned_commit(repository, tmp_path):
    git(repository, "submodule", "add", commit(write(tmp_path / "presets" / "gpu.yaml", "old").parent), "lib")
    commit(repository)
    commit(write(repository / "lib" / "gpu.yaml", "new").parent)
    with exported(repository) as export:
        assert export.then(repository / "lib" / "gpu.yaml").read_text() == "old"


def test_a_linked_worktree_and_a_tag(repository, tmp_path):
    git(repository, "tag", "--annotate", "--message=first", "v1")
    git(repository, "worktree", "add", tmp_path / "second")
    commit(write(tmp_path / "second" / "values.yaml", "new").parent)
    with exported(tmp_path / "second" / "gone", "v1") as export:
        assert export.then(tmp_path / "second" / "values.yaml").read_text() == "old"


@pytest.mark.parametrize(
    ("name", "told"),
    [
        ("mian", "Did you mean 'main'"),
        ("f" * 40, "git fetch"),
        ("main...HEAD", "not a range"),
        ("HEAD:values.yaml", "no commit"),
        ("--output=written", "no commit"),
        ("^main", "no commit"),
        ("", "no commit"),
    ],
)
def test_an_unknown_revision_is_explained(repository, name, told):
    with pytest.raises(InputError, match=told):
        revision.resolve(name, repository)


def test_a_shallow_clone_is_explained(repository, tmp_path):
    git(tmp_path, "clone", "--depth=1", commit(repository).as_uri(), "shallow")
    result = run("diff", "HEAD~1", cwd=tmp_path / "shallow")
    assert result.returncode == 2
    assert "shallow clone" in result.stderr
    assert "fetch-depth: 0" in result.stderr


def test_no_repository_no_commit_and_no_git(tmp_path, monkeypatch):
    monkeypatch.setenv("GIT_CEILING_DIRECTORIES", str(tmp_path.parent))
    with pytest.raises(InputError, match="not in a git working tree"):
        revision.resolve("HEAD", tmp_path)
    git(tmp_path, "init")
    with pytest.raises(InputError, match="no commit yet"):
        revision.resolve("HEAD", tmp_path)
    monkeypatch.setenv("PATH", str(tmp_path))
    with pytest.raises(InputError, match="Install git"):
        revision.resolve("HEAD", tmp_path)
