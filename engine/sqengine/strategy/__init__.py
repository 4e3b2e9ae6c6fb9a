"""The strategy document: its forms, triggers, validation, English and templates."""
