from adlc.pytest_plugin import server_tests

test_server = server_tests("python", "server.py", "{workspace}")
