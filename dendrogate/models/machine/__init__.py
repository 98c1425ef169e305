"""What the two tick models stand on: data layout, input sources, blocks and threads.

Nothing here says what a neuron does. Each model states the tick by itself.
"""
