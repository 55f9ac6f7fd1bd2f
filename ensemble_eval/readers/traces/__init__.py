"""Traces of an application, as a row each.

A module for each tool turns its records into ``spans``. The ``spool`` gathers each trace's,
``conversation`` makes them one list of messages, and ``roles`` tells verdicts from labels.
"""
