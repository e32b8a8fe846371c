"""Forecasts, designs and races: decisions that start nothing and store nothing."""
