"""What users get back: tables that know how to chart and save themselves."""
