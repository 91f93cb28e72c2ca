"""What the pytest files share: running programs, reading profiles, and asking the real XProf."""
