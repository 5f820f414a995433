"""The service: one loop of commands, readings and commits, whatever carries them.

`loop` has the steps that every transport takes. `local` is the transport for one machine, and
the package `kafka` is the other. `webhook` tells people of the incidents on either.
"""
