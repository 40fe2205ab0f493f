"""The representations of fitted models. `core.learners` fits them."""
