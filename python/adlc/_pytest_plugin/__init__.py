"""What `adlc.pytest_plugin` loads once it is used."""
