"""Prompt templates, the task mixer and tokenisation."""
