"""Run folders, and answering questions with one."""
