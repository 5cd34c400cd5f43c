"""The small site that a browser finds at any address."""

from adlc.model.answer import Answer
from adlc.model.names import WORD
from adlc.model.request import Request

FIELD, CHOICE, UPLOAD, BUTTON, LINK = "#field", "#choice", "#upload", "#button", "#link"

_DOWNLOAD = "/download.txt"
_PAGE = f"""<!doctype html>
<html lang="en">
<title>{WORD}</title>
<link rel="icon" href="data:,">
<body ondragover="return false" ondrop="return false">
<h1>{WORD}</h1>
<p>first line<br>second line</p>
<form method="post" action="/sent" enctype="multipart/form-data">
<label>Name <input id="{FIELD[1:]}" name="name"></label>
<label>Choice <select id="{CHOICE[1:]}" name="choice">
<option>other</option><option>{WORD}</option>
</select></label>
<label>File <input id="{UPLOAD[1:]}" name="file" type="file"></label>
<button id="{BUTTON[1:]}">Send</button>
</form>
<a id="{LINK[1:]}" href="/next">Next</a>
<a id="download" href="{_DOWNLOAD}">Download</a>
</html>
"""


def page_for(request: Request) -> Answer | None:
    """None unless a browser has sent it to show what comes back."""
    if not request.is_navigation:
        return None
    if request.path == _DOWNLOAD:
        return Answer(body=f"{WORD}\n", headers={"content-disposition": "attachment"})
    return Answer(body=_PAGE)
