import pytest

from tests.guard.checkouts import Checkout


@pytest.fixture(autouse=True)
def home(tmp_path, monkeypatch):
    (folder := tmp_path / "home").mkdir()
    monkeypatch.setenv("HOME", str(folder))
    return folder


@pytest.fixture
def checkout(tmp_path):
    made = Checkout(tmp_path / "checkout")
    made.write({"src/app.py": "print(1)\n", "README.md": "Hello\n", ".env": "TOKEN=fake\n"})
    return made


@pytest.fixture
def repository(checkout):
    checkout.write({".gitignore": ".env\nnode_modules\n"})
    checkout.sh("git init -q -b main; git add -A; git commit -qm first")
    return checkout
