"""Arguments that may make a call work, from a schema and from complaints."""
