"""The C interface of Torch7, for compiled extensions. docs/extensions.md describes it."""
