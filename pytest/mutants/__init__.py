"""Plants bugs in copies of the built-in unwinder, to prove that the suite catches each one."""
