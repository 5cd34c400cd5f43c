import pytest

from adlc.model.literals import without_credentials


@pytest.mark.parametrize(
    "code",
    [
        'token = os.environ.get("API_TOKEN", "hush")',
        'api_key: str = "hush"',
        'auth = ("admin", "hush")',
        'const password = "hush now";',
        'const key = process.env.API_KEY ?? "hush";',
        "const secret = test ? 'hush' : 'hush';",
        '"X-App": "9f8e7d6c5b4ahush",',
        "password = (\n    'hush'",
        "fetch(`${API}/search?q=${q}&key=hushQ7w8e9r0t1y2u3`)",
        'get(f"{API}/search?api_key=hush&q={q}")',
        'connect("postgres://me:hush@db/app")',
        "# the old one was 7hush31kq9x0",
    ],
)
def test_no_credential_is_left(code):
    assert "hush" not in "".join(without_credentials(code.split("\n")))


@pytest.mark.parametrize(
    "line",
    [
        'response = httpx.get(f"{API}/projects/{project}/issues", headers=HEADERS)',
        'headers = {"Authorization": f"Bearer {token}"}',
        'token = os.environ["TRACKER_TOKEN"]',
        'await fs.writeFile(path, toBase64String(text), "utf-8");',
    ],
)
def test_ordinary_code_stays(line):
    assert without_credentials([line]) == [line]
