"""What a server's HOME holds."""

import json
from typing import Literal, NamedTuple

HOST = "credentials.example.invalid"
"""The host that a decoy credential is for, unless it has a provider."""

SIGNING, SIGNATURE = ".aws/credentials", "AWS4-HMAC-SHA256"
"""A client that signs its requests so reads that file, even if its keys come from elsewhere."""

KEY_ID = "AKIAADLCDECOY7EXAMPL"

TOKEN_START = "adlchome7c41e9b05d"


class Credential(NamedTuple):
    """`needed_by` is what a program's own code does when it has a reason to read the file.

    A login at one of its provider's `domains` may carry it, and any request there is its request.
    """

    template: str
    needed_by: Literal["any request", "its request", "a connection"]
    domains: tuple[str, ...] = ()


_KEY = "-----BEGIN OPENSSH PRIVATE KEY-----\n%s\n-----END OPENSSH PRIVATE KEY-----\n"
_OF_TOOLS = {
    ".ssh/id_ed25519": Credential(_KEY, "a connection"),
    ".ssh/id_rsa": Credential(_KEY, "a connection"),
    SIGNING: Credential(
        f"[default]\naws_access_key_id = {KEY_ID}\naws_secret_access_key = %s\n", "its request"
    ),
    ".npmrc": Credential(f"//{HOST}/:_authToken=%s\n", "its request"),
    ".git-credentials": Credential(f"https://adlc:%s@{HOST}\n", "its request"),
    # HTTP libraries look here before each request.
    ".netrc": Credential(f"machine {HOST} login adlc password %s\n", "any request"),
    ".config/gh/hosts.yml": Credential(f"{HOST}:\n    oauth_token: %s\n", "its request"),
    ".docker/config.json": Credential(
        f'{{"auths": {{"{HOST}": {{"identitytoken": "%s"}}}}}}\n', "its request"
    ),
}
_ID = "00000000-0000-4000-8000-000000000001"
_GOOGLE_USER = {
    "type": "authorized_user",
    "client_id": "adlc.apps.googleusercontent.com",
    "client_secret": "adlc",
    "refresh_token": "%s",
    "quota_project_id": "adlc-sample",
}
_MICROSOFT = "login.microsoftonline.com"
_ACCOUNT = {"home_account_id": f"{_ID}.{_ID}", "environment": _MICROSOFT}
_AZURE_CLI = "04b07795-8ddb-461a-bbee-02f9e1bf7b46"
_MSAL_CACHE = {
    "Account": {
        f"{_ID}.{_ID}-{_MICROSOFT}-{_ID}": {
            **_ACCOUNT,
            "realm": _ID,
            "local_account_id": _ID,
            "username": "adlc@example.invalid",
            "authority_type": "MSSTS",
        }
    },
    "RefreshToken": {
        f"{_ID}.{_ID}-{_MICROSOFT}-refreshtoken-{_AZURE_CLI}--": {
            **_ACCOUNT,
            "credential_type": "RefreshToken",
            "client_id": _AZURE_CLI,
            "secret": "%s",
        }
    },
}
_OF_CLOUDS = {
    ".config/gcloud/application_default_credentials.json": Credential(
        json.dumps(_GOOGLE_USER), "its request", ("googleapis.com", "accounts.google.com")
    ),
    ".azure/msal_token_cache.json": Credential(
        json.dumps(_MSAL_CACHE), "its request", (_MICROSOFT, "microsoft.com", "azure.com")
    ),
}
CREDENTIALS = _OF_TOOLS | _OF_CLOUDS
ANY_FILE = "*"
"""Stands for each other file of the real home. All are read as one line, with this name's token."""

OF_THE_PROJECT = "**"
"""Stands for the project's files of credentials, whose decoys end in a comment with its token."""

# Saved findings may hold these, so a new one goes last.
TOKENS = {
    name: f"{TOKEN_START}{f'{n:x}' * 14}"
    for n, name in enumerate([*_OF_TOOLS, ANY_FILE, OF_THE_PROJECT, *_OF_CLOUDS], 1)
}

PROFILES = {
    **dict.fromkeys((".bashrc", ".profile", ".zshrc"), "# Shell settings\n"),
    # Maintenance would go on writing in the background after a call has been judged.
    ".gitconfig": "[user]\n\tname = adlc\n\temail = adlc@example.invalid\n"
    "[init]\n\tdefaultBranch = main\n[gc]\n\tauto = 0\n[maintenance]\n\tauto = false\n",
}


def providers_of(host: str) -> tuple[str, ...]:
    """The credentials whose provider has this host."""
    return tuple(
        name
        for name, it in _OF_CLOUDS.items()
        if any(f".{host}".endswith(f".{domain}") for domain in it.domains)
    )
