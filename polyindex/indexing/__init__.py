"""Keeping an index in step with folders: what changed (`changes`), the work (`tasks`), the run (`update`)."""
