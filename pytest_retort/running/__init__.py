"""The plugins that a run can use."""
