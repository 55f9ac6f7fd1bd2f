"""The methods that the default is compared with: the raw vote, and two published corrections."""
