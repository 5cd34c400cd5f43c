import base64
from urllib.parse import parse_qs, urlsplit

import pytest
from cryptography.hazmat.primitives import hashes
from cryptography.hazmat.primitives.asymmetric import padding, rsa

from adlc.api.oauth import issued_tokens, sign_in_answer
from adlc.model.request import Request
from adlc.model.secret import ISSUED


def asked(target):
    return sign_in_answer(Request("GET", "id.test", target))


def tokens_for(body, **more):
    return issued_tokens(Request("POST", "id.test", "/token", body=body, **more))


def decoded(text):
    return base64.urlsafe_b64decode(f"{text}==")


@pytest.mark.parametrize(
    "path",
    ["/realm/.well-known/openid-configuration", "/.well-known/oauth-authorization-server/realm"],
)
def test_the_issuer_is_the_address_that_discovery_began_from(path):
    assert asked(path).body["issuer"] == "https://id.test/realm"


def test_an_id_token_is_verified_by_the_published_key():
    provider = asked("/.well-known/openid-configuration").body
    [key] = asked(urlsplit(provider["jwks_uri"]).path).body["keys"]
    token = tokens_for("grant_type=refresh_token&scope=openid")["id_token"]
    text, _, signature = token.rpartition(".")
    public = rsa.RSAPublicNumbers(*(int.from_bytes(decoded(key[it])) for it in "en")).public_key()
    digest = hashes.Hash(hashes.SHA256())
    digest.update(text.encode())
    signed = public.recover_data_from_signature(
        decoded(signature), padding.PKCS1v15(), hashes.SHA256()
    )
    assert signed == digest.finalize()


def test_consent_keeps_the_query_of_the_redirect_and_the_state():
    answer = asked("/authorize?client_id=a&state=x%26y&redirect_uri=http://app.test/back%3Fn%3D1")
    query = parse_qs(urlsplit(answer.headers["location"]).query)
    assert (answer.status, query["n"], query["state"]) == (302, ["1"], ["x&y"])


def test_only_tokens_that_were_given_for_the_decoy_are_marked():
    grant = "grant_type=authorization_code&code=%FF"
    marked, plain = tokens_for(grant, has_secret=True), tokens_for(grant)
    assert ISSUED in marked["access_token"]
    assert ISSUED in marked["refresh_token"]
    assert ISSUED not in str(plain)


@pytest.mark.parametrize(
    "target", ["/devices", "/users?client_id=a", "/token?client_id=a&redirect_uri=b&code=c"]
)
def test_other_requests_are_left_to_the_usual_answer(target):
    assert asked(target) is None
