from aspectune.search.runners.ray_session import private_home


def test_only_the_user_can_enter_rays_folder(sweep):
    assert sweep.open_to_others == {False}


def test_rays_home_has_the_users_credentials_and_leaves_them_alone(tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))
    for name in (".aws", ".mlflow"):
        (tmp_path / name).mkdir()
        (tmp_path / name / "credentials").write_text(name)
    with private_home() as home:
        assert [(home / name / "credentials").read_text() for name in (".aws", ".mlflow")] == [".aws", ".mlflow"]
    assert not home.exists()
    assert sorted(str(path.relative_to(tmp_path)) for path in tmp_path.rglob("*")) == [
        *(".aws", ".aws/credentials", ".mlflow", ".mlflow/credentials")
    ]
