"""From a model to C: table layouts and template context. The arithmetic is all decided by then."""
