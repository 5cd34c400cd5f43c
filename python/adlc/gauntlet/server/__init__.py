"""`adlc test` on trial: the user's own server, behind a transport that sabotages it."""
