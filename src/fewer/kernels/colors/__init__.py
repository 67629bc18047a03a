"""The loops over pixels and colours."""
