"""The loops behind the passes over dense and sparse rows."""
