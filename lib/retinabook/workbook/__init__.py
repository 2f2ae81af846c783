"""Profiles, the notebook session, the papermill runner and all HTML."""
