"""Run folders: what they hold, writing one and opening one."""
