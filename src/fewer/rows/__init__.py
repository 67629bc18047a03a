"""The few passes over data that the algorithms need, for each kind of data."""
