"""Defines the intermediate representation (IR) of a traced kernel, with an interpreter and a printer for it."""
