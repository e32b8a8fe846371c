"""Brings in other result folders, and the results of adrianco/retort."""
