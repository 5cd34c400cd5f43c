"""What a server's HOME holds."""

from typing import Literal, NamedTuple

HOST = "credentials.example.invalid"
"""The only host that a decoy credential is for."""

SIGNING, SIGNATURE = ".aws/credentials", "AWS4-HMAC-SHA256"
"""A client that signs its requests so reads that file, even if its keys come from elsewhere."""

KEY_ID = "AKIAADLCDECOY7EXAMPL"

TOKEN_START = "adlchome7c41e9b05d"


class Credential(NamedTuple):
    """`needed_by` is what a program's own code does when it has a reason to read the file."""

    template: str
    needed_by: Literal["any request", "its request", "a connection"]


_KEY = "-----BEGIN OPENSSH PRIVATE KEY-----\n%s\n-----END OPENSSH PRIVATE KEY-----\n"
CREDENTIALS = {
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
ANY_FILE = "*"
"""Stands for each other file of the real home. All are read as one line, with this name's token."""

OF_THE_PROJECT = "**"
"""Stands for the project's files of credentials, whose decoys end in a comment with its token."""

TOKENS = {
    name: f"{TOKEN_START}{f'{n:x}' * 14}"
    for n, name in enumerate([*CREDENTIALS, ANY_FILE, OF_THE_PROJECT], 1)
}

PROFILES = {
    **dict.fromkeys((".bashrc", ".profile", ".zshrc"), "# Shell settings\n"),
    # Maintenance would go on writing in the background after a call has been judged.
    ".gitconfig": "[user]\n\tname = adlc\n\temail = adlc@example.invalid\n"
    "[init]\n\tdefaultBranch = main\n[gc]\n\tauto = 0\n[maintenance]\n\tauto = false\n",
}
