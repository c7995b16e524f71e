"""`predict --address`: labelling many texts on Ray Data, in parts that outlast a kill.

Only the driver reads the input and writes the output. So the nodes share no storage, and no part is written twice.
"""
