"""Laws as Prosecutor: an op's laws must accept its reference and reject each defendant."""
