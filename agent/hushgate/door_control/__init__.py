"""Door commands: their protocol, the state that they set, and the operator's end of them."""
