"""Jobs that span stages of the pipeline, one module each."""
