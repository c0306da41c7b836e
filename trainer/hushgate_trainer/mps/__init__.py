"""Matrix product states: the models that are trained on a site's own records."""
