"""The service's transport on one machine: the state in a model file, and a journal beside it.

An input (`standard_input` or `mqtt`) puts messages in the `journal`, and a `client` puts commands
there. The `transport` takes both from it, and saves the model by the steps of `checkpoints`.
"""
