"""Values, and the small languages that read them: paths, references, conditions, filters and mappings."""
