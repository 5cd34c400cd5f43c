import pytest

from adlc.llm.endpoint import KEY_VARIABLE, MAX_BYTES, Endpoint, ModelError
from adlc.model.errors import InputError
from tests.endpoint import endpoint, says

KEY = "sk-not-a-real-key-0123456789"
SCHEMA = {"type": "object"}


@pytest.fixture(autouse=True)
def no_pauses_and_no_key(monkeypatch):
    monkeypatch.setattr("adlc.llm.endpoint.PAUSES", (0, 0, 0))
    monkeypatch.delenv(KEY_VARIABLE, raising=False)


def ask(url, timeout=60):
    return Endpoint(url, "small", timeout).ask([{"role": "user", "content": "\ud800"}], SCHEMA, 1)


@pytest.mark.parametrize("ending", ["", "/", "/chat/completions"])
def test_it_asks_the_named_model_for_an_answer_that_follows_the_schema(ending, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", KEY)
    with endpoint(says("{}")) as server:
        assert ask(server.url + ending) == "{}"
    [request] = server.requests
    assert (request["path"], request["model"]) == ("/v1/chat/completions", "small")
    assert request["response_format"]["json_schema"]["schema"] == SCHEMA
    assert "Authorization" not in request["headers"], "another service's key is not sent"


def test_a_busy_or_broken_endpoint_is_tried_again():
    with endpoint((429, ""), (503, ""), (500, ""), says("at last")) as server:
        assert ask(server.url) == "at last"


@pytest.mark.parametrize(("status", "requests"), [(429, 4), (502, 4), (404, 1), (400, 4)])
def test_retries_end(status, requests):
    with endpoint((status, "why\x1b")) as server, pytest.raises(ModelError) as error:
        ask(server.url)
    assert (len(server.requests), f"{status}: why\\x1b" in str(error.value)) == (requests, True)


def test_retry_after_is_obeyed_within_the_time_limit(monkeypatch):
    pauses = []
    monkeypatch.setattr("adlc.llm.endpoint.time.sleep", pauses.append)
    answers = [(429, "", ("Retry-After", seconds)) for seconds in ("7", "9999")]
    with endpoint(*answers) as server, pytest.raises(ModelError, match="429"):
        ask(server.url)
    assert pauses == [7]


def test_an_endpoint_that_takes_no_schema_is_asked_for_plain_json():
    def answer(request):
        return says("{}") if request["response_format"] == {"type": "json_object"} else (400, "")

    with endpoint(answer) as server:
        assert ask(server.url) == "{}"


@pytest.mark.parametrize("fault", ["hang", "drip"])
def test_an_answer_that_never_ends_meets_the_time_limit(fault):
    with endpoint(fault) as server, pytest.raises(ModelError, match=r"within 0\.3 s"):
        ask(server.url, 0.3)


@pytest.mark.parametrize(
    ("answer", "cause"),
    [
        ((200, "<html>"), "not a chat completion"),
        ((200, '{"choices": []}'), "not a chat completion"),
        ((200, '{"choices": [{"message": 1}]}'), "not a chat completion"),
        ((200, "[" * 100_000), "not a chat completion"),
        ((200, " " * (MAX_BYTES + 1)), "larger than 1 MiB"),
        ((307, "", ("Location", "/elsewhere")), "status 307"),
        ("hang up", "could not be asked"),
    ],
    ids=lambda value: str(value)[:24],
)
def test_garbage_is_an_error_that_names_the_cause(answer, cause):
    with endpoint(answer) as server, pytest.raises(ModelError, match=cause):
        ask(server.url)
    assert len(server.requests) == 1


@pytest.mark.parametrize("status", [401, 404])
def test_the_key_is_sent_and_reaches_no_message(status, monkeypatch):
    monkeypatch.setenv(KEY_VARIABLE, f"{KEY}\n")
    with endpoint((status, f"{KEY} or in-the-query")) as server, pytest.raises(ModelError) as error:
        ask(f"{server.url}?key=in-the-query")
    assert server.requests[0]["headers"]["Authorization"] == f"Bearer {KEY}"
    assert server.requests[0]["path"].endswith("/completions?key=in-the-query")
    assert not any(secret in str(error.value) for secret in (KEY, "in-the-query"))


@pytest.mark.parametrize("url", ["localhost:8080", "ftp://host", "http://", "http://a:b"])
def test_a_url_that_is_none_is_refused(url):
    with pytest.raises(InputError, match="must be like"):
        Endpoint(url, None, 1)
