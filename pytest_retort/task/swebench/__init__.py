"""SWE-bench rows as container tasks. The package `swebench` has their scripts and parsers."""
