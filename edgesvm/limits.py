"""What a header can hold, and so the most that data may bring."""

MAX_FEATURES = 32_767  # an index must fit a 16-bit int
MAX_CLASSES = 255  # votes and class indices are bytes
MAX_VECTORS = 250_000  # several megabytes of flash, more than a microcontroller has
MAX_DEGREE = 64  # of a polynomial kernel; 32 bits run out long before
