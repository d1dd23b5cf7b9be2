"""Builds C for the host and for microcontroller cores, runs it, and measures it.

Nothing here knows about models. Importing the package stays cheap, since the command line's help reads
`cores`: take `run` and `measure` from `edgesvm.targets.run`, and `build` from `edgesvm.targets.build`.
"""
