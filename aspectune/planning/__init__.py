"""All that is settled before training: the checked inputs, the memory model, the resources, and `plan`."""
